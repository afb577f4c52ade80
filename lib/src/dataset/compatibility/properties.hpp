// What datasets are compared by.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dataset/files.hpp"

namespace lmprep {

/// How datasets are used together, from the loosest way to the closest.
enum class Use {
  side_by_side,    ///< Splits in one folder.
  blended,         ///< Sampled in turn, so only what their ids mean must agree.
  read_as_one,     ///< Shards, or a list of datasets.
  written_as_one,  ///< Which cannot be undone.
};

/// How sure it is that two datasets do not match.
enum class Difference { none, possible, likely, certain };

struct Property {
  /// The dataset's value, or nothing if nothing shows it.
  std::optional<std::string> (*value)(const DatasetInfo& dataset) = nullptr;
  /// What it means that two datasets have different values.
  Difference (*weigh)(const DatasetInfo& a, const DatasetInfo& b) = nullptr;
  /// The loosest use for which a difference is reported, and for which it can be an error.
  Use compared_from = Use::side_by_side;
  Use refused_from = Use::read_as_one;
  /// `{}` is the other dataset.
  std::string_view complaint;
};

/// All but the dictionary, whose comparison needs its file.
std::span<const Property> compared_properties();

}  // namespace lmprep
