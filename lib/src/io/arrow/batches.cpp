#include "io/arrow/batches.hpp"

#include <system_error>

namespace lmprep {

RecordBatches batches_of(Owned<ArrowArrayStream> stream,
                         std::function<void(int code, const std::string& cause)> fail) {
  const auto shared = std::make_shared<Owned<ArrowArrayStream>>(std::move(stream));
  const auto check = [shared, fail = std::move(fail)](int code) {
    if (code == 0) return;
    const char* cause = (*shared)->get_last_error(shared->get());
    fail(code, cause != nullptr ? cause : std::generic_category().message(code));
  };
  RecordBatches batches;
  check((*shared)->get_schema(shared->get(), batches.schema.get()));
  batches.next = [shared, check] {
    Owned<ArrowArray> batch;
    check((*shared)->get_next(shared->get(), batch.get()));
    return batch;
  };
  return batches;
}

}  // namespace lmprep
