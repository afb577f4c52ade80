// What the makers of published rank files keep in their code, and not in the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

struct RankConventions {
  std::string_view pattern;
  /// As the option takes them: `TOKEN=ID`, or `TOKEN` for the next id.
  std::vector<std::string> special_tokens;
};

/// `digest` is that of all tokens in the file's order, each after the last byte of its size.
std::optional<RankConventions> known_rank_conventions(std::uint64_t digest);

/// The pattern of this name, or that this spells otherwise than lmprep's scanners do; or else `pattern`
/// itself.
std::string_view rank_pattern_named(std::string_view pattern);

/// Those of the versions of `tekken.json` that list none.
std::vector<std::string> early_tekken_special_tokens();

}  // namespace lmprep
