#pragma once

#include "lmprep/texts.hpp"
#include "watch.hpp"

namespace lmprep::python {

/// `given` is None, has `__arrow_c_stream__`, or is an iterable of strings. Both it and `watch` must outlive
/// the job. `keyword` is for messages.
Texts to_texts(nb::handle given, const char* keyword, Watch& watch);

}  // namespace lmprep::python
