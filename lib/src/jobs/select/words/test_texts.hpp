// The files of --exclude.
#pragma once

#include "io/input.hpp"
#include "io/staging.hpp"
#include "jobs/select/words/test_index.hpp"
#include "lmprep/select.hpp"
#include "run/job.hpp"

namespace lmprep {

/// A TestLine's file is one of `input`'s. It warns of texts that are too short.
TestIndex index_test_texts(Job& job, const SelectOptions& options, const Input& input, Staging& staging);

}  // namespace lmprep
