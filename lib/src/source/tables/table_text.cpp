#include "source/tables/table_text.hpp"

#include "base/bytes.hpp"
#include "io/find/saved_dataset.hpp"
#include "io/read_ahead.hpp"
#include "source/tables/row_filter.hpp"
#include "source/tables/row_groups.hpp"
#include "source/tables/rows.hpp"
#include "source/tables/texts.hpp"

namespace lmprep {
namespace {

/// About what a page and its batch take. Nothing tells that before they are read.
constexpr std::uint64_t kTableWindow = 16 * kMiB;
/// About what a worker encodes while another decodes a page of a thousand documents.
constexpr std::size_t kTableStock = 4 * kMiB;

TextFile text_of_batches(RecordBatches batches, const InputFile& file, const ReadOptions& options,
                         std::size_t chunk_bytes, std::function<std::uint64_t()> stored_bytes_read,
                         std::deque<UnreadRows> unread = {}) {
  RowColumns columns = find_columns(*batches.schema, options, file.name);
  return {.chunks = read_chunks(std::move(batches), std::move(columns), std::move(unread), chunk_bytes,
                                std::move(stored_bytes_read)),
          .window_bytes = kTableWindow,
          .is_table = true};
}

std::deque<UnreadRows> rows_left_out(const TableFile& table, const TableSelection& selection) {
  std::deque<UnreadRows> unread;
  std::uint64_t rows_read = 0;
  for (std::size_t group = selection.first_group; group < selection.end_group; ++group) {
    const std::uint64_t rows = table.group_rows()[group];
    if (selection.leaves_out(group)) {
      unread.push_back({rows_read, rows});
    } else {
      rows_read += rows;
    }
  }
  return unread;
}

/// Tells how many of the `stored_bytes` have been read, which are 0 if unknown. The pieces of a Parquet file
/// share their table and its count of bytes, so each goes by its own rows.
std::function<std::uint64_t()> follow_progress(const TableFile& table, const TableSelection& selection,
                                               std::uint64_t stored_bytes, RecordBatches& batches) {
  if (table.group_rows().empty()) {
    const std::uint64_t most = stored_bytes != 0 ? stored_bytes : UINT64_MAX;
    return [table, most] { return std::min(most, table.stored_bytes_read()); };
  }
  double rows = 0;
  for (std::size_t group = selection.first_group; group < selection.end_group; ++group)
    rows += selection.leaves_out(group) ? 0 : static_cast<double>(table.group_rows()[group]);
  const auto rows_read = std::make_shared<double>(0);
  batches.next = [rows_read, next = std::move(batches.next)] {
    Owned<ArrowArray> batch = next();
    if (batch) *rows_read += static_cast<double>(batch->length);
    return batch;
  };
  return [=] { return static_cast<std::uint64_t>(*rows_read / rows * static_cast<double>(stored_bytes)); };
}

std::string doubt_about_end(const TableFile& table, const InputFile& file) {
  if (!table.lacks_end_mark()) return "";
  // `datasets` always writes the mark.
  if (is_part_of_saved_dataset(file.path))
    throw Error(ErrorKind::data, "the Arrow stream is truncated; fetch it again", file.name);
  return "the Arrow stream lacks its optional end mark, so a cut between two batches would not show";
}

}  // namespace

TextFile open_table_text(const TableFile& table, const InputFile& file, const ReadOptions& options,
                         std::size_t chunk_bytes) {
  if (options.columns.empty())
    throw Error(ErrorKind::data, "this must be plain text, not a table", file.name);
  if (file.portion.selects_lines())
    throw Error(ErrorKind::usage, "--keep-shards needs both sides of a pair in one table; drop it",
                file.name);
  const RowGroups groups(table);
  TableSelection selection{.first_group = groups.groups_before(file.portion.begin),
                           .end_group = groups.groups_before(file.portion.end),
                           .batch_bytes = chunk_bytes};
  const RowColumns columns = find_columns(table.schema(), options, file.name);
  for (const TextColumn& column : columns.texts) selection.columns.push_back(column.path());
  for (const ValueColumn& column : columns.values) selection.columns.push_back(column.path());
  for (const TextColumn& column : columns.kept) selection.columns.push_back(column.path());
  if (options.where)
    selection.groups_left_out = find_failing_groups(table, selection, *options.where, columns.values);
  RecordBatches batches = table.read(selection);
  auto progress = follow_progress(table, selection, file.stored_size(), batches);
  TextFile text = text_of_batches(std::move(batches), file, options, chunk_bytes, std::move(progress),
                                  rows_left_out(table, selection));
  text.block_bytes = table.block_bytes(selection);
  text.doubt_at_end = std::bind_front(doubt_about_end, table, file);
  if (!file.can_reopen()) return text;  // a pipe may keep a worker for ever
  auto stocked = std::make_unique<ReadAhead>(std::move(text.chunks), kTableStock);
  text.read_ahead = std::bind_front(&ReadAhead::restock, stocked.get());
  text.chunks = std::move(stocked);
  return text;
}

TextFile open_given_text(const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes,
                         const std::stop_token& stop) {
  return text_of_batches(open_texts(file, chunk_bytes, stop), file, options, chunk_bytes, nullptr);
}

}  // namespace lmprep
