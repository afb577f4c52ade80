#include "support.hpp"

namespace lmprep::arrow_module {
namespace {

std::unique_ptr<Reader> open_table(Container container, Bytes bytes) {
  return translating_failures([&] {
    if (container == Container::parquet) return open_parquet(std::move(bytes));
    if (container == Container::ipc_file) return open_ipc_file(std::move(bytes));
    return open_ipc_stream(std::move(bytes));
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Module lmprep_arrow_module = {
    LMPREP_VERSION, open_table, create_parquet, whole_csv_rows, parse_csv};

}  // namespace lmprep::arrow_module
