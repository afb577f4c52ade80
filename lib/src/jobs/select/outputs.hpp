// From the chosen rows to the datasets that select publishes.
#pragma once

#include <optional>
#include <vector>

#include "jobs/select/choice/outcome.hpp"
#include "output/gather/part_writer.hpp"

namespace lmprep {

/// What the list of --dropped is called until it is published.
inline constexpr const char* kDroppedListName = "dropped.jsonl";

/// Throws if the datasets, or the list of --dropped, could not be published.
void claim_selection(const SelectPlan& plan, OutputSet& outputs);

/// Throws if the destination has another dictionary that may not be replaced. After claim_selection().
void check_dictionaries(const SelectPlan& plan, OutputSet& outputs);

/// Writes a part, which is counted through both splits, for each track. `fill_from_bucket` serves with
/// --shuffle.
std::vector<EncodedPart> gather_part(Job& job, const SelectPlan& plan, const BlockSource& choice,
                                     std::size_t part, const PartWriter::Fill& fill_from_bucket,
                                     OutputSet& outputs);

/// For each track of each split in turn, with the ends of their shards.
std::vector<OutputSpec> output_specs_of(const SelectPlan& plan, const Outcome& outcome);

/// Stages the datasets with their manifests and dictionaries, and the list of dropped rows if there is one.
SelectReport stage_selection(const SelectPlan& plan, const Outcome& outcome, std::vector<OutputPlan>& planned,
                             const std::optional<ExistingFile>& dropped, OutputSet& outputs);

/// Throws if an earlier run has left a side or the alignments of a pair that this one does not write, since
/// fairseq would load them beside the new rows. For the check under the lock.
void refuse_rest_of_pair(const SelectPlan& plan, const OutputSet& outputs);

}  // namespace lmprep
