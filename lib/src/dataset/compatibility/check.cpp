#include "dataset/compatibility/check.hpp"

#include <fmt/format.h>

#include <utility>

namespace lmprep {
namespace {

bool is_refused(const Property& property, Difference difference, Use use) {
  if (use < property.refused_from) return false;
  return difference >= (use == Use::written_as_one ? Difference::likely : Difference::certain);
}

bool is_later_shard(const DatasetInfo& dataset) {
  return dataset.manifest && dataset.manifest->shard && dataset.manifest->shard->number != 0;
}

}  // namespace

CompatibilityCheck::CompatibilityCheck(Use use, Warn warn)
    : use_(use), warn_(std::move(warn)), seen_(compared_properties().size()) {}

void CompatibilityCheck::add(const DatasetInfo& dataset) {
  if (is_later_shard(dataset) && latest_marker_)
    check_not_replaced(latest_marker_->path, latest_marker_->identity);
  latest_marker_ = dataset.marker;

  for (std::size_t i = 0; i < seen_.size(); ++i) compare(compared_properties()[i], dataset, seen_[i]);

  // A folder has one dictionary, which publishing and verify compare each of its datasets with.
  if (use_ != Use::side_by_side) dictionaries_.add(dataset);
}

void CompatibilityCheck::compare(const Property& property, const DatasetInfo& dataset, Seen& seen) {
  if (use_ < property.compared_from) return;
  const std::optional<std::string> value = property.value(dataset);
  if (!value) return;
  const bool is_new = seen.values.insert(*value).second;
  if (!is_new) return;
  if (!seen.first) {
    seen.first = dataset;
    return;
  }

  const Difference difference = property.weigh(dataset, *seen.first);
  if (difference == Difference::none) return;
  const std::string complaint = fmt::format(fmt::runtime(property.complaint), seen.first->prefix);
  if (is_refused(property, difference, use_)) throw Error(ErrorKind::data, complaint, dataset.prefix);
  if (!seen.has_warned) warn_({complaint, dataset.prefix});
  seen.has_warned = true;
}

}  // namespace lmprep
