// llm.c's files: a header of 256 int32, and then ids with the delimiter before each document.
#include <fmt/core.h>

#include <array>

#include "base/bytes.hpp"
#include "dataset/formats/formats.hpp"
#include "dataset/formats/output_spec.hpp"

namespace lmprep {
namespace {

using LlmcWords = std::array<std::int32_t, 256>;

// llm.c tells GPT-2's 16-bit ids from Llama's 32-bit ones by the magic number and the version.
constexpr std::int32_t kLlmcNarrowMagic = 20240520;
constexpr std::int32_t kLlmcWideMagic = 20240801;

std::string llmc_file_header(IdType type, std::uint64_t tokens) {
  const bool narrow = type == IdType::uint16;
  const std::int32_t magic = narrow ? kLlmcNarrowMagic : kLlmcWideMagic;
  const std::int32_t version = narrow ? 1 : 7;
  return std::string(bytes_of(LlmcWords{magic, version, static_cast<std::int32_t>(tokens)}));
}

/// A few numbers and then zeros, as in llm.c's other files too. No text gives such ids.
bool looks_like_llmc_header(const std::string& bytes) {
  return bytes.size() >= sizeof(LlmcWords) && bytes.find_first_not_of('\0', 16) >= sizeof(LlmcWords);
}

std::optional<IdType> recognise_llmc(const FileHead& data, const Manifest* manifest) {
  const std::int32_t magic = data.bytes.size() >= 4 ? load<std::int32_t>(data.bytes.data()) : 0;
  if (magic != kLlmcNarrowMagic && magic != kLlmcWideMagic) {
    if (manifest == nullptr && (magic == 0 || !looks_like_llmc_header(data.bytes))) return std::nullopt;
    throw Error(ErrorKind::data, fmt::format("{} is not the magic number of llm.c's token files", magic),
                data.path);
  }
  if (data.bytes.size() < sizeof(LlmcWords))
    throw Error(ErrorKind::data, "the file is truncated within its header", data.path);

  const IdType type = magic == kLlmcNarrowMagic ? IdType::uint16 : IdType::uint32;
  const std::uint64_t tokens = (data.file_bytes - sizeof(LlmcWords)) / size_of(type);
  if (tokens <= INT32_MAX && data.bytes.starts_with(llmc_file_header(type, tokens))) return type;
  const auto words = load<LlmcWords>(data.bytes.data());
  throw Error(
      ErrorKind::data,
      fmt::format("the file is truncated or damaged: it holds {} tokens, and its header has version {} "
                  "and {} tokens",
                  tokens, words[1], words[2]),
      data.path);
}

void check_llmc_output(const OutputSpec& spec, const std::string& directory, const Warn& warn) {
  const bool is_narrow = spec.storage.id_type == IdType::uint16;
  // The header counts tokens in an int, and the C loader, which reads the 16-bit files, seeks by one.
  const std::uint64_t most_tokens = is_narrow ? (INT32_MAX - sizeof(LlmcWords)) / 2 : INT32_MAX;
  require(spec.shard_tokens <= most_tokens,
          fmt::format("llm.c reads at most {} tokens of a file; lower --shard-tokens", most_tokens));
  if (is_narrow) return;
  const std::uint64_t symbols = spec.tokenizer.symbols;
  require(symbols == 0 || symbols > UINT16_MAX + 1 || !spec.chose_id_type,
          "llm.c's C programs read only 16-bit ids, which hold this tokenizer's; leave out --dtype");
  warn({"these ids need 32 bits, which llm.c's train_llama3.py reads, but not its C programs", directory});
}

constexpr FlatLayout kLlmcFile = {
    .recognise = recognise_llmc,
    .header_bytes = sizeof(LlmcWords),
    .header = llmc_file_header,
};

constexpr TokenizeRules kLlmcRules = {
    .format = OutputFormat::llmc,
    .stem = train_or_val_stem,
    .check = check_llmc_output,
    .cut = Cut::anywhere,
    .needs_delimiter = true,
    .delimiter_leads = true,
};

}  // namespace

constinit const Format kLlmcFormat = {
    .name = "llmc",
    .title = "llm.c's format",
    .narrow_below = UINT16_MAX + 2,
    .wide_type = IdType::uint32,
    .flat = &kLlmcFile,
    .shards = &kSuffixedShards,
    .tokenizing = &kLlmcRules,
};

}  // namespace lmprep
