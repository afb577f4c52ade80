// What file names say. A stem is a dataset's file name without `.bin` or `.idx`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

/// Whether a dataset may be given this name.
bool is_stem(std::string_view name);

/// Whether this is what trainers call a split that is not trained on: `valid`, `test` and the like.
bool is_evaluation_split(std::string_view split);

/// `dict.txt`, or `dict.LANGUAGE.txt`.
std::string dictionary_name(const std::string& language);

/// `SPLIT.SOURCE-TARGET.LANGUAGE`, taken apart.
struct PairName {
  std::string split;
  std::string source;
  std::string target;
  std::string language;

  std::string name() const { return split + "." + source + "-" + target; }
  std::string stem_of(const std::string& side) const { return name() + "." + side; }
  std::string other_stem() const { return stem_of(language == source ? target : source); }
  std::string alignment_stem() const { return split + ".align." + source + "-" + target; }
};

std::optional<PairName> parse_pair_name(std::string_view stem);

/// Whether it is `SPLIT.align` or `SPLIT.align.SOURCE-TARGET`: word positions, not ids.
bool is_alignment_stem(std::string_view stem);

/// `train` for `train.de-en.de` and its alignments. Any other stem is its own split.
std::string split_of(const std::string& stem);

/// The name of the dictionary that belongs beside a dataset. Nothing for alignments.
std::optional<std::string> dictionary_name_for(std::string_view stem);

/// fairseq's numbering: `train.de-en.de`, `train1.de-en.de`, ...
std::string split_shard_stem(const std::string& stem, std::size_t number);
/// `STEM_000000`, `STEM_000001`, ...
std::string suffixed_shard_stem(const std::string& stem, std::size_t number);

/// The place of a dataset among those that one run wrote as the parts of a whole.
struct ShardName {
  std::string stem;  ///< Of the whole.
  std::uint64_t number = 0;
  std::uint64_t count = 0;  ///< 0 if it is not known.
};

/// `STEM`, then `mark`, then a number that is padded to `digits`.
std::optional<ShardName> parse_numbered_stem(std::string_view stem, std::string_view mark,
                                             std::size_t digits);
/// The reverse of suffixed_shard_stem().
std::optional<ShardName> parse_suffixed_shard(std::string_view stem);

/// The stems of the files in `directory` that end in `suffix`.
std::vector<std::string> stems_in(const std::string& directory, std::string_view suffix = ".idx");

}  // namespace lmprep
