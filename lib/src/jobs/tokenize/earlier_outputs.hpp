// What earlier runs have left where this one writes. store/provenance.hpp has the rules.
#pragma once

#include <string>
#include <vector>

#include "jobs/tokenize/plan.hpp"

namespace lmprep {

void refuse_earlier_outputs(const TokenizePlan& plan, const OutputSet& destination,
                            const std::vector<std::string>& staged = {});

void supersede_earlier_outputs(Job& job, const TokenizePlan::Dataset& dataset,
                               const std::vector<std::string>& staged, OutputSet& destination);

}  // namespace lmprep
