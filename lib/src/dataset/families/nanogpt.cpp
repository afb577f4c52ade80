// nanoGPT's files are bare 16-bit ids, with the delimiter after each document.
#include <array>
#include <filesystem>
#include <string_view>

#include "dataset/families/families.hpp"
#include "dataset/names.hpp"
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
  for (const std::string_view name : kSignsOfFairseq) {
    if (os::exists(sibling_of(path, name))) return false;
  }
  return true;
}

std::optional<IdType> recognise_nanogpt(const FileHead& data, bool certain) {
  if (certain || is_named_as_nanogpts(data.path)) return IdType::uint16;
  return std::nullopt;
}

std::string nanogpt_header(IdType /*type*/, std::uint64_t /*tokens*/) { return ""; }

constexpr FlatLayout kNanogptFile = {.recognise = recognise_nanogpt, .header = nanogpt_header};

constexpr TokenizeRules kNanogptRules = {
    .format = OutputFormat::nanogpt,
    .stem = train_or_val_stem,
    .needs_delimiter = true,
};

}  // namespace

constinit const Family kNanogptFamily = {
    .name = "nanogpt",
    .title = "nanoGPT's format",
    .narrow_below = UINT16_MAX + 2,
    .flat = &kNanogptFile,
    .shard_stem = suffixed_shard_stem,
    .tokenizing = &kNanogptRules,
};

}  // namespace lmprep
