#include "dataset/formats/output_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/path.hpp"

namespace lmprep {
namespace {

/// A shard's number has six digits at most.
constexpr std::uint64_t kMostOutputShards = 1'000'000;
/// As in llm.c's own scripts.
constexpr std::uint64_t kUsualShardTokens = 100'000'000;

void check_sharding(const OutputSpec& spec) {
  const Format& format = spec.format();
  const bool has_limit = spec.shard_tokens != kNoShardLimit;
  require(!spec.keeps_parts || (format.index != nullptr && !has_limit),
          "--keep-shards needs fairseq's format or --format megatron, and no --shard-tokens");
  require(!has_limit || format.shards != nullptr,
          fmt::format("{} is one file, so --shard-tokens does not go with it", format.title));
}

}  // namespace

bool OutputSpec::is_read_by_delimiter() const {
  const bool has_mask = std::ranges::count(columns, Column::mask) != 0;
  return format().is_read_by_delimiter() && !(has_mask && format().flat->parse_ends != nullptr);
}

bool OutputSpec::is_sharded() const {
  if (format().shards == nullptr) return false;
  return keeps_parts || format().is_cut() || shard_tokens != kNoShardLimit;
}

std::string OutputSpec::stem_of_shard(std::uint64_t number, std::uint64_t count) const {
  const std::string whole = join_path(folder, stem);
  return is_sharded() ? format().shard_stem(whole, number, count) : whole;
}

std::uint64_t shard_tokens_for(const Format& format, std::optional<std::uint64_t> given) {
  return given.value_or(format.cut() == Cut::anywhere ? kUsualShardTokens : kNoShardLimit);
}

void check_shard_count(const OutputSpec& spec, std::uint64_t tokens, std::uint64_t rows) {
  std::uint64_t shards = tokens / spec.shard_tokens;
  if (spec.format().cut() != Cut::anywhere) shards = std::min(shards, rows);
  require(shards < kMostOutputShards,
          fmt::format("{} tokens in shards of {} would make a million files or more; raise --shard-tokens",
                      tokens, spec.shard_tokens));
}

void check_for_trainer(std::span<const OutputSpec> specs, const std::string& directory, const Warn& warn) {
  std::set<std::string> given;
  const Warn warn_once = [&](const Message& warning) {
    if (given.insert(warning.text).second) warn(warning);
  };
  for (const OutputSpec& spec : specs) {
    check_sharding(spec);
    const TokenizeRules* rules = spec.format().tokenizing;
    if (rules != nullptr && rules->check != nullptr) rules->check(spec, directory, warn_once);
  }
}

std::string mask_readers_of(const OutputSpec& spec) {
  const bool has_mask = std::ranges::count(spec.columns, Column::mask) != 0;
  return has_mask && spec.format().has_documents() ? std::string(spec.format().tokenizing->mask_readers) : "";
}

}  // namespace lmprep
