#include <doctest/doctest.h>

#include "io/arrow/parquet_writer.hpp"
#include "io/arrow/table_file.hpp"
#include "support.hpp"

#ifdef LMPREP_HAS_ARROW
constexpr bool kLacksArrow = false;
#else
constexpr bool kLacksArrow = true;
#endif

namespace lmprep::testing {
namespace {

/// Writes the rows [7, 8], [] and [9] twice, as two groups.
void write_id_lists(const std::string& path) {
  const std::vector<std::int32_t> offsets = {0, 2, 2, 3};
  const std::vector<std::int32_t> ids = {7, 8, 9};
  const ArrowValues lists{3, {offsets.data()}, {{ids.size(), {ids.data()}}}};
  OutputFile file(path, path, false);
  ParquetWriter writer(file, {{"+l", "other", {{"i", "item"}}}, {"+l", "input_ids", {{"i", "item"}}}});
  writer.write_groups({{lists, lists}, {lists, lists}}, serial_for);
  writer.finish();
  file.close();
}

TEST_CASE("one column of one row group comes back from Parquet" * doctest::skip(kLacksArrow)) {
  const Scratch scratch;
  write_id_lists(scratch.path("a"));
  const TableFile table(scratch.path("a"));
  CHECK(table.group_rows() == std::vector<std::uint64_t>{3, 3});

  const RecordBatches batches = table.read({.columns = {{1}}, .first_group = 1});
  REQUIRE(batches.schema->n_children == 1);
  CHECK(std::string(batches.schema->children[0]->name) == "input_ids");
  std::vector<std::vector<std::int32_t>> rows;
  while (const Owned<ArrowArray> batch = batches.next()) {
    const ArrowArray& lists = *batch->children[0];
    const auto* offsets = static_cast<const std::int32_t*>(lists.buffers[1]) + lists.offset;
    const auto* ids = static_cast<const std::int32_t*>(lists.children[0]->buffers[1]);
    for (std::int64_t row = 0; row < lists.length; ++row)
      rows.emplace_back(ids + offsets[row], ids + offsets[row + 1]);
  }
  CHECK(rows == std::vector<std::vector<std::int32_t>>{{7, 8}, {}, {9}});
}

int writes_until_full = 0;

TEST_CASE("a full disk comes out of the Parquet writer as it is" * doctest::skip(kLacksArrow)) {
  const Scratch scratch;
  constexpr int kWrites = 4;  // the magic bytes, two groups and the footer
  for (int writes = 0; writes < kWrites; ++writes) {
    writes_until_full = writes;
    os::set_interceptor([](os::Call call, const std::string& /*path*/) {
      return call == os::Call::write && writes_until_full-- <= 0 ? ENOSPC : 0;
    });
    const auto error = error_of([&] { write_id_lists(scratch.path(std::to_string(writes))); });
    os::set_interceptor(nullptr);
    REQUIRE(error);
    CHECK(error->kind() == ErrorKind::io);
  }
}

}  // namespace
}  // namespace lmprep::testing
