// The passes of tokenize, for the whole job and for its shards.
#pragma once

#include <vector>

#include "jobs/tokenize/plan.hpp"
#include "source/source.hpp"

namespace lmprep {

/// Throws if the plan's datasets could not be published.
void claim_datasets(const TokenizePlan& plan, const Input& input, OutputSet& outputs);

/// A part for each of the plan's datasets.
std::vector<EncodedPart> encode_documents(Job& job, const TokenizePlan& plan, const Source& source,
                                          OutputSet& outputs);

/// Throws if all records were skipped. `planned` has one for each of the plan's datasets.
void refuse_all_invalid(const std::vector<OutputPlan>& planned, const Input& input);

void stage_datasets(Job& job, const TokenizePlan& plan, const Input& input, std::vector<OutputPlan>& planned,
                    OutputSet& outputs);

/// Without warnings and timings.
TokenizeReport make_report(const TokenizeOptions& options, const TokenizePlan& plan, const Input& input,
                           const std::vector<OutputPlan>& planned);

}  // namespace lmprep
