#include "dataset/names.hpp"

#include <fmt/core.h>

#include "base/bytes.hpp"
#include "io/os.hpp"

namespace lmprep {

bool is_stem(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && !name.ends_with(".bin") && !name.ends_with(".idx");
}

bool is_evaluation_split(std::string_view split) {
  return split == "valid" || split == "validation" || split == "val" || split == "dev" || split == "test";
}

std::string dictionary_name(const std::string& language) {
  return language.empty() ? "dict.txt" : "dict." + language + ".txt";
}

// Languages may hold dots and dashes ("zh-TW", "bpe.de"), so every reading is tried.
std::optional<PairName> parse_pair_name(std::string_view stem) {
  constexpr std::size_t kNone = std::string_view::npos;
  for (std::size_t first = stem.find('.'); first != kNone; first = stem.find('.', first + 1)) {
    for (std::size_t last = stem.find('.', first + 1); last != kNone; last = stem.find('.', last + 1)) {
      const std::string split(stem.substr(0, first));
      const std::string pair(stem.substr(first + 1, last - first - 1));
      const std::string language(stem.substr(last + 1));
      if (pair.starts_with(language + "-"))
        return PairName{split, language, pair.substr(language.size() + 1), language};
      if (pair.ends_with("-" + language)) {
        return PairName{split, pair.substr(0, pair.size() - language.size() - 1), language, language};
      }
    }
  }
  return std::nullopt;
}

bool is_alignment_stem(std::string_view stem) {
  const std::size_t dot = stem.find('.');
  if (dot == std::string_view::npos || parse_pair_name(stem)) return false;
  return stem.substr(dot) == ".align" || stem.substr(dot).starts_with(".align.");
}

std::optional<std::string> dictionary_name_for(std::string_view stem) {
  if (is_alignment_stem(stem)) return std::nullopt;
  const auto pair = parse_pair_name(stem);
  return dictionary_name(pair ? pair->language : "");
}

std::string split_of(const std::string& stem) {
  const bool has_languages = parse_pair_name(stem) || is_alignment_stem(stem);
  return has_languages ? stem.substr(0, stem.find('.')) : stem;
}

std::string split_shard_stem(const std::string& stem, std::size_t number) {
  if (number == 0) return stem;
  return std::string(stem).insert(split_of(stem).size(), std::to_string(number));
}

std::string suffixed_shard_stem(const std::string& stem, std::size_t number) {
  return fmt::format("{}_{:06}", stem, number);
}

std::optional<ShardName> parse_numbered_stem(std::string_view stem, std::string_view mark,
                                             std::size_t digits) {
  const std::size_t at = stem.rfind(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view spelled = stem.substr(at + mark.size());
  const auto number = parse_decimal<std::uint64_t>(spelled);
  // Six digits at most: a longer number is more likely a date.
  if (!number || spelled.size() > 6 || spelled != fmt::format("{:0{}}", *number, digits)) return std::nullopt;
  return ShardName{std::string(stem.substr(0, at)), *number};
}

std::optional<ShardName> parse_suffixed_shard(std::string_view stem) {
  return parse_numbered_stem(stem, "_", 6);
}

std::vector<std::string> stems_in(const std::string& directory, std::string_view suffix) {
  std::vector<std::string> stems;
  for (const std::string& name : os::list(directory)) {
    // A hidden file is none of ours: macOS leaves `._train.idx` beside `train.idx`.
    if (name.ends_with(suffix) && !name.starts_with('.'))
      stems.push_back(name.substr(0, name.size() - suffix.size()));
  }
  return stems;
}

}  // namespace lmprep
