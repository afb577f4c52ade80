#pragma once

#include "io/arrow/batches.hpp"
#include "io/input.hpp"
#include "lmprep/texts.hpp"

namespace lmprep {

/// A caller's texts as an input that, like a pipe, is neither probed nor shared. `texts` must outlive it.
Input input_of(const Texts& texts, const std::string& name);

/// For a file of such an input. A callback's texts come in batches of about `batch_bytes`.
RecordBatches open_texts(const InputFile& file, std::size_t batch_bytes, const std::stop_token& stop);

}  // namespace lmprep
