#include "jobs/tokenize/earlier_outputs.hpp"

#include "store/provenance.hpp"

namespace lmprep {
namespace {

PlannedOutput planned_output_of(const TokenizePlan::Dataset& dataset) {
  const TokenizeRules& customs = *dataset.spec.format.family->tokenizing;
  const auto own_folder_of = [&](StemParts parts) {
    parts.holds_out = true;
    return customs.folder != nullptr ? customs.folder(parts) : "";
  };
  PlannedOutput output{dataset.spec, own_folder_of(dataset.parts)};
  if (dataset.parts.holds_out) return output;
  StemParts held_out = dataset.parts;
  held_out.held_out = true;
  output.unwritten_held_out = {customs.stem(held_out), own_folder_of(held_out)};
  return output;
}

}  // namespace

void refuse_earlier_outputs(const TokenizePlan& plan, const OutputSet& destination,
                            const std::vector<std::string>& staged) {
  std::vector<PlannedOutput> outputs;
  for (const TokenizePlan::Dataset& dataset : plan.datasets) outputs.push_back(planned_output_of(dataset));
  for (PlannedOutput& output : outputs) output.columns = plan.examples ? Columns{Column::mask} : Columns();
  refuse_earlier_outputs(outputs, destination, staged);
}

void supersede_earlier_outputs(Job& job, const TokenizePlan::Dataset& dataset,
                               const std::vector<std::string>& staged, OutputSet& destination) {
  supersede_earlier_outputs(job, planned_output_of(dataset), staged, destination);
}

}  // namespace lmprep
