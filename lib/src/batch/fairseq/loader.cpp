#include "lmprep/loader.hpp"

#include "batch/fairseq/planner.hpp"

namespace lmprep {

Loader::Loader(std::shared_ptr<const BatchPlanner> planner) : BatchLoader(std::move(planner)) {}

std::int64_t Loader::pad() const { return pad_of(static_cast<const BatchPlanner&>(planner()).options()); }
std::int64_t Loader::eos() const { return eos_of(static_cast<const BatchPlanner&>(planner()).options()); }

}  // namespace lmprep
