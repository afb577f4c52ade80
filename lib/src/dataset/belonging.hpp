// The one check of whether datasets belong together, for all that joins them or puts them side by side.
//
// Datasets are compared trait by trait: the tokenizer, the delimiter, the dictionary and so on. A manifest
// may lack a trait, and a dataset may lack a manifest, so each trait is compared with the first dataset that
// showed it. What nothing shows is never a difference. The closer the bond, the less certain a difference
// must be to be an error; any other is a warning, once for each trait.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/require.hpp"
#include "dataset/files.hpp"

namespace lmprep {

enum class Bond {
  neighbours,   ///< Splits in one folder, which a trainer uses side by side.
  blended,      ///< Sampled in turn, so only what their ids mean must agree.
  read_as_one,  ///< Shards, or a list of datasets.
  merged,       ///< Written as one, which cannot be undone.
};

/// Datasets that are to be used together.
class Company {
 public:
  Company(Bond bond, Warn warn);

  /// Throws or warns if the dataset differs from those before it. Throws too if it follows a shard that has
  /// been replaced: shards are opened in turn, and a run may publish new ones between any two.
  void add(const DatasetFacts& dataset);

 private:
  using Witness = std::shared_ptr<const DatasetFacts>;

  void compare_dictionary(const DatasetFacts& dataset);

  Bond bond_;
  Warn warn_;
  std::vector<Witness> witnesses_;  ///< By trait.
  std::set<std::size_t> warned_traits_;
  Witness dictionary_witness_;
  std::optional<OpenedMarker> latest_marker_;
  /// The hashes of the files that were found to hold the witness's symbols.
  std::set<std::uint64_t> equal_dictionaries_;
};

/// Compares datasets, by stem, with each other and with those in `directory` whose names make them other
/// splits of the same data. The `retired` are about to go. It only warns, and passes over damaged manifests.
void warn_of_strange_neighbours(const std::string& directory, const std::map<std::string, Manifest>& fresh,
                                const std::set<std::string>& retired, const Warn& warn);

}  // namespace lmprep
