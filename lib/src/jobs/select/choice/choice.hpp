// From the rows' statistics to the order in which they are written. No ids are read, but for those of the one
// document of each input that a mix may cut. memory.hpp says what is held meanwhile.
#pragma once

#include "jobs/select/choice/outcome.hpp"

namespace lmprep {

/// Throws if an input's digest is not its manifest's, or if no row is left and this is no dry run.
Outcome choose_rows(Job& job, const SelectPlan& plan, const BlockSource& stats, const BlockSource& links,
                    BlockSink& choice);

}  // namespace lmprep
