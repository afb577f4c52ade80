// From gathered parts to the datasets that select publishes.
#pragma once

#include <string>
#include <vector>

#include "jobs/select/choice.hpp"

namespace lmprep {

/// For each track of each split in turn.
std::vector<OutputSpec> output_specs_of(const SelectPlan& plan, const Outcome& outcome);

/// Throws if one of the run's datasets exists and may not be replaced. `staged` are the stems that the run is
/// known to write by now.
void refuse_earlier_selection(const SelectPlan& plan, const OutputSet& outputs,
                              const std::vector<std::string>& staged = {});

/// Throws if the destination has another dictionary that may not be replaced.
void check_dictionaries(const SelectPlan& plan, OutputSet& outputs);

/// Stages the datasets of the arrangements with their manifests and dictionaries, and adds their prefixes to
/// the report. Returns their stems.
std::vector<std::string> stage_selection(Job& job, const SelectPlan& plan, const Outcome& outcome,
                                         std::vector<OutputPlan>& planned, OutputSet& outputs,
                                         SelectReport& report);

}  // namespace lmprep
