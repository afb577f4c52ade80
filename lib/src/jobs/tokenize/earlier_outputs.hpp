// What earlier runs have left where this one writes.
#pragma once

#include <string>
#include <vector>

#include "jobs/tokenize/plan.hpp"

namespace lmprep {

/// Throws if one of the run's datasets exists and may not be replaced. `staged` are the stems that the run is
/// known to write by now.
void refuse_earlier_outputs(const TokenizePlan& plan, const Destination& destination,
                            const std::vector<std::string>& staged = {});

/// Retires what lmprep wrote for the dataset and `staged` does not replace, since a trainer's glob would find
/// it: further shards, the whole beside shards, and documents that are no longer held out. It warns of files
/// that only look so.
void supersede_earlier_outputs(Job& job, const TokenizePlan& plan, const TokenizePlan::Dataset& dataset,
                               const std::vector<std::string>& staged, Destination& destination);

}  // namespace lmprep
