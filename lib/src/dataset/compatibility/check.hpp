// The one check of whether datasets can be used together, for all that joins them or puts them side by side.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/require.hpp"
#include "dataset/compatibility/dictionary_check.hpp"
#include "dataset/compatibility/properties.hpp"
#include "dataset/files.hpp"

namespace lmprep {

/// Compares datasets property by property: the tokenizer, the delimiter, the dictionary and so on.
///
/// A manifest may lack a property, and a dataset may lack a manifest, so each property is compared with the
/// first dataset that showed it. What nothing shows is never a difference. The closer the use, the less
/// certain a difference must be to be an error. Any other is a warning, once for each property.
class CompatibilityCheck {
 public:
  CompatibilityCheck(Use use, Warn warn);

  /// Throws or warns if the dataset differs from those before it. Throws too if it follows a shard that has
  /// been replaced: shards are opened in turn, and a run may publish new ones between any two.
  void add(const DatasetInfo& dataset);

 private:
  /// What has been seen of one property.
  struct Seen {
    std::optional<DatasetInfo> first;
    /// Each value is judged once, since that may load tokenizers, and thousands of shards may have it.
    std::set<std::string> values;
    bool has_warned = false;
  };

  void compare(const Property& property, const DatasetInfo& dataset, Seen& seen);

  Use use_;
  Warn warn_;
  std::vector<Seen> seen_;  ///< In the order of compared_properties().
  DictionaryCheck dictionaries_;
  std::optional<OpenedMarker> latest_marker_;
};

}  // namespace lmprep
