// FineWeb's heuristics for English prose. The rules have datatrove's names, order and limits.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/quality/text_measures.hpp"

namespace lmprep {

struct QualityRule {
  enum class Bound { least, most };

  std::string_view filter;
  std::string_view name;
  Bound bound;
  /// A value that equals it passes, and so does the NaN of a share of nothing.
  double limit;
  double (*measure)(TextMeasures& text);
};

struct QualityFault {
  std::size_t rule = 0;  ///< Among those that were applied.
  double value = 0;
};

/// What --filter-limit calls QualityFilters::most_dropped.
inline constexpr std::string_view kDroppedShare = "dropped_share";

struct QualityFilters {
  std::vector<QualityRule> rules;
  /// The share of an input beyond which a filter is taken not to suit it.
  double most_dropped = 0.95;
};

/// The rules of `filters` in FineWeb's order, changed by `limits`, which are each `RULE=VALUE` or `RULE=off`.
/// Throws for an unknown name.
QualityFilters choose_quality_filters(std::span<const std::string> filters,
                                      std::span<const std::string> limits);

/// The first rule that the text fails.
std::optional<QualityFault> find_quality_fault(std::span<const QualityRule> rules, TextMeasures& text);

}  // namespace lmprep
