// --filter, which judges a row's decoded text.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "jobs/select/plan.hpp"
#include "jobs/select/steps/drop_reason.hpp"
#include "jobs/select/steps/row_text.hpp"
#include "rows/row.hpp"
#include "text/quality/rules.hpp"

namespace lmprep {

/// One for each worker.
class RowQuality {
 public:
  explicit RowQuality(const SelectPlan& plan) : plan_(plan), text_(plan.inputs) {}

  /// Each side of a pair must pass.
  std::optional<QualityFault> find_fault(const Row& row);

 private:
  const SelectPlan& plan_;
  RowText text_;
  TextMeasures measures_;
};

DropReason reason_for(const QualityRule& rule);

/// The rules assume English prose, and would silently remove an input of code or Chinese from a mix.
/// `reasons` are those of one input's rows.
void refuse_unsuited_filter(const SelectPlan& plan, std::span<const DropReason> reasons,
                            const std::string& input);

}  // namespace lmprep
