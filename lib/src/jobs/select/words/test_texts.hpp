// The texts of --exclude.
#pragma once

#include "io/staging.hpp"
#include "jobs/select/words/test_index.hpp"
#include "jobs/select/words/test_sources.hpp"
#include "lmprep/select.hpp"
#include "run/job.hpp"

namespace lmprep {

/// It warns of texts that are too short.
TestIndex index_test_texts(Job& job, const SelectOptions& options, const TestSources& sources,
                           Staging& staging);

}  // namespace lmprep
