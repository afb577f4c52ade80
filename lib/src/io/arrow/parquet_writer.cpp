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

void ParquetWriter::write_groups(const std::vector<std::vector<ArrowValues>>& groups,
                                 const ParallelFor& parallel_for) {
  std::vector<std::unique_ptr<arrow_module::EncodedGroup>> encoded(groups.size());
  parallel_for(groups.size(), [&](std::size_t group) {
    Owned<ArrowArray> rows = make_array({.length = groups[group].at(0).length, .children = groups[group]});
    guarded([&] { encoded[group] = writer_->encode_group(rows.get()); });
  });
  for (const auto& group : encoded) guarded([&] { writer_->write_group(*group); });
}

void ParquetWriter::finish() {
  guarded([&] { writer_->finish(); });
}

bool ParquetWriter::append(std::string_view bytes) noexcept {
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
