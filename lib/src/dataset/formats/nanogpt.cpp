// nanoGPT's files are bare 16-bit ids, with the delimiter after each document.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>

#include "dataset/formats/formats.hpp"
#include "dataset/formats/output_spec.hpp"
#include "io/os.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"

namespace lmprep {
namespace {

constexpr std::array<std::string_view, 5> kSignsOfFairseq = {"dict.txt", "train1.idx", "valid.idx",
                                                             "test.idx", kHiddenFolder};

// Only its name marks such a file, and fairseq has a train.bin too. One that has lost its index must not
// be read as nanoGPT's, so unless val.bin lies beside it, nothing of fairseq's or lmprep's may.
bool is_named_as_nanogpts(const std::string& path) {
  const std::string stem = std::filesystem::path(path).stem();
  if (stem == "val" || stem.ends_with("_val") || stem.ends_with("_train")) return true;
  if (stem != "train") return false;
  if (os::exists(sibling_of(path, "val.bin"))) return true;
  const auto lies_beside = [&](std::string_view name) { return os::exists(sibling_of(path, name)); };
  return std::ranges::none_of(kSignsOfFairseq, lies_beside);
}

std::optional<IdType> recognise_nanogpt(const FileHead& data, const Manifest* manifest) {
  if (manifest != nullptr || is_named_as_nanogpts(data.path)) return IdType::uint16;
  return std::nullopt;
}

// With DIR/, the files are for nanoGPT as it is. It stops at once in both cases.
void check_nanogpt_output(const OutputSpec& spec, const std::string& directory, const Warn& warn) {
  constexpr std::uint64_t kAssumedSymbols = 50304;
  if (spec.stem != "train") return;
  if (!spec.has_other_split) warn({"nanoGPT needs a val.bin too; pass --valid-fraction", directory});
  const std::uint64_t symbols = spec.tokenizer.symbols;
  if (symbols <= kAssumedSymbols) return;
  warn({fmt::format("nanoGPT assumes {} tokens; set its vocab_size to {}", kAssumedSymbols, symbols),
        directory});
}

constexpr FlatLayout kNanogptFile = {.recognise = recognise_nanogpt};

constexpr TokenizeRules kNanogptRules = {
    .format = OutputFormat::nanogpt,
    .stem = train_or_val_stem,
    .check = check_nanogpt_output,
    .needs_delimiter = true,
};

}  // namespace

constinit const Format kNanogptFormat = {
    .name = "nanogpt",
    .title = "nanoGPT's format",
    .narrow_below = UINT16_MAX + 2,
    .flat = &kNanogptFile,
    .tokenizing = &kNanogptRules,
};

}  // namespace lmprep
