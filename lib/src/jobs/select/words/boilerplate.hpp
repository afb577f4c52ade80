#pragma once

#include <vector>

#include "jobs/select/words/test_runs.hpp"

namespace lmprep {

/// For each word, whether it lies in a run of `length` words that many different test items share, as they do
/// an instruction or the examples before each question. A passage with a few questions on it is not that.
std::vector<bool> find_boilerplate(const TestSet& tests, std::size_t length);

}  // namespace lmprep
