// A dataset that is made from others carries a copy of their history, so that its card can be written when
// they are long gone.
#pragma once

#include "dataset/view.hpp"

namespace lmprep {

/// Appends the jobs that led to one side of `dataset`, and then the one that wrote it. A job that is there
/// already is not added again, and only the latest hundred stay. Another tool's dataset adds nothing.
void add_to_history(const DatasetView& dataset, std::size_t side, Manifest::History& history);

}  // namespace lmprep
