// Which files make up one dataset. Names and manifests decide that, and no dataset is opened for it.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dataset/format.hpp"
#include "dataset/names.hpp"

namespace lmprep {

/// When `NAME1`, `NAME2`, ... count as further shards of `NAME`, which is fairseq's numbering. Other shards
/// have a number in every name, and always count.
enum class Combine {
  never,
  recorded,    ///< If the manifest says that one run wrote them.
  as_trained,  ///< That, and for `train`, as fairseq reads it.
  always,      ///< And `NAME_000000` stands for the shards after it too.
};

/// Every side has the same number of shards, and at least one.
struct DatasetPaths {
  struct Side {
    /// What follows the split in its name, such as `.de-en.de`. Empty unless the pair was named.
    std::string tail;
    /// Their prefixes.
    std::vector<std::string> shards;

    bool holds_alignments() const { return is_alignment_stem("split" + tail); }
  };

  /// Of the whole, such as `data/web` for `data/web_000000`, and `data/train.de-en` for a pair.
  std::string prefix;
  /// One, or a pair's source and target and then its alignments, as far as it has them.
  std::vector<Side> sides = {};
  /// Whether `prefix` stands for shards that also have names of their own.
  bool is_in_shards = false;
  /// Set if a shard is known to be missing.
  std::optional<Error> fault = {};
  /// As it was given, if that stood for this dataset alone.
  std::string name = {};

  const std::string& first_shard() const { return sides.front().shards.front(); }
};

/// The dataset that has files at `prefix`.
DatasetPaths paths_of_prefix(const std::string& prefix, Combine combine);

/// All sides of a pair. `directory` is empty, or ends in a slash.
DatasetPaths paths_of_pair(const std::string& directory, const PairName& pair, Combine combine);

/// Files whose names make them shards of one dataset.
struct NumberedFiles {
  const Format* format = nullptr;
  std::string prefix;       ///< Of the whole.
  std::uint64_t count = 0;  ///< If their names tell it.
  std::set<std::uint64_t> numbers = {};

  std::string shard(std::uint64_t number) const { return format->shard_stem(prefix, number, count); }
  /// Whether more than their names shows them to be shards. A date, as in `web_202401`, looks like a number.
  bool are_surely_shards() const;
};

/// It leaves out those whose numbers lie past the last that the dataset has.
DatasetPaths paths_of_numbered_files(const NumberedFiles& files);

/// An error if the manifest of `prefix` shows that it is a later one of fairseq's shards, and the first is
/// gone.
std::optional<Error> find_lost_first_shard(const std::string& prefix);

}  // namespace lmprep
