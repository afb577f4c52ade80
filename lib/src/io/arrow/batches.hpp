#pragma once

#include <functional>
#include <string>

#include "io/arrow/c_data.hpp"

namespace lmprep {

/// Batches of rows with one schema, in order. For one thread at a time.
struct RecordBatches {
  Owned<ArrowSchema> schema;
  /// Gives an empty value at the end.
  std::function<Owned<ArrowArray>()> next;
};

/// `fail` gets the stream's errno and message, and must throw.
RecordBatches batches_of(Owned<ArrowArrayStream> stream,
                         std::function<void(int code, const std::string& cause)> fail);

}  // namespace lmprep
