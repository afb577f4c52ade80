#include "io/arrow/parquet_writer.hpp"

#include <stdexcept>

#include "lmprep/error.hpp"

namespace lmprep {

ParquetWriter::ParquetWriter(OutputFile& file, const std::vector<ArrowType>& columns) : file_(file) {
  const arrow_module::Module& module = arrow_module::load(file.name());
  Owned<ArrowSchema> schema = make_schema({"+s", "", columns});
  guarded([&] {
    writer_ = module.create_parquet(schema.get(), [this](std::string_view bytes) { return append(bytes); });
  });
}

// Arrow writes a footer when it is destroyed, which would make an unfinished file look whole.
ParquetWriter::~ParquetWriter() { is_abandoned_ = true; }

void ParquetWriter::write_group(const std::vector<ArrowValues>& columns) {
  Owned<ArrowArray> rows = make_array({.length = columns.at(0).length, .children = columns});
  guarded([&] { writer_->write_group(rows.get()); });
}

void ParquetWriter::finish() {
  guarded([&] { writer_->finish(); });
}

bool ParquetWriter::append(std::string_view bytes) noexcept {
  if (is_abandoned_ || failure_) return false;
  try {
    file_.append(bytes);
    return true;
  } catch (...) {  // must not pass through Arrow
    failure_ = std::current_exception();
    return false;
  }
}

void ParquetWriter::guarded(const std::function<void()>& call) const {
  try {
    call();
  } catch (const std::runtime_error& error) {
    if (!failure_)
      throw Error(ErrorKind::data, std::string("cannot write Parquet: ") + error.what(), file_.name());
  }
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace lmprep
