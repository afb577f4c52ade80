#include "source/csv/rows.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace lmprep {
namespace {

bool has_only_doubled_quotes(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('"', at)) != std::string_view::npos; at += 2) {
    if (!text.substr(at).starts_with("\"\"")) return false;
  }
  return true;
}

/// As in `"He said ""no""."`. A sentence that is merely in quotation marks shows nothing.
bool is_quoted_with_doubling(std::string_view cell) {
  if (cell.size() < 4 || !cell.starts_with('"') || !cell.ends_with('"')) return false;
  const std::string_view inner = cell.substr(1, cell.size() - 2);
  return inner.find('"') != std::string_view::npos && has_only_doubled_quotes(inner);
}

/// The first or the last piece of a quoted cell that a tab or a line end has cut.
bool opens_quote(std::string_view cell) {
  return cell.starts_with('"') && has_only_doubled_quotes(cell.substr(1));
}
bool closes_quote(std::string_view cell) {
  return cell.ends_with('"') && has_only_doubled_quotes(cell.substr(0, cell.size() - 1));
}

}  // namespace

CsvRows::CsvRows(const arrow_module::Module& arrow, std::string_view text, CsvDialect dialect,
                 std::optional<std::size_t> width)
    : text_(text), dialect_(dialect), block_(arrow.parse_csv(text, dialect, width)) {
  std::span<const CsvCell> cells = block_.cells;
  auto odd = block_.odd_rows.begin();
  for (std::size_t row = 0; !cells.empty() || odd != block_.odd_rows.end(); ++row) {
    if (odd != block_.odd_rows.end() && odd->number == row) {
      add(odd->bytes, odd->width, {});
      ++odd;
      continue;
    }
    const std::optional<std::size_t> raw_size = raw_size_of(cells.first(block_.width));
    has_stray_quote_ = !raw_size;
    if (!raw_size) return;
    add(*raw_size, block_.width, cells.first(block_.width));
    cells = cells.subspan(block_.width);
  }
}

/// What the cells take if they are written as they should be. Nothing if the text does not fit that.
std::optional<std::size_t> CsvRows::raw_size_of(std::span<const CsvCell> cells) const {
  const std::string_view rest = text_.substr(at_);
  const auto ends_line = [&](std::size_t at) { return rest[at] == '\n' || rest[at] == '\r'; };
  if (rest.empty()) return std::nullopt;
  if (ends_line(0)) return 0;  // Arrow has made up the cells of an empty line
  std::size_t size = 0;
  for (const CsvCell& cell : cells) {
    const std::size_t doubled = cell.is_quoted ? count_rare(cell.text, '"') : 0;
    const std::string_view raw = rest.substr(size, cell.text.size() + (cell.is_quoted ? 2 + doubled : 0));
    size += raw.size();
    if (size == rest.size() || (cell.is_quoted && !raw.ends_with('"'))) return std::nullopt;
    // After a stray mark, the size reaches into the next row, and may end at a mark of that by chance.
    if (doubled != 0 && !closes_quote(raw.substr(1))) return std::nullopt;
    const bool is_last = &cell == &cells.back();
    if (is_last ? !ends_line(size) : rest[size] != dialect_.separator) return std::nullopt;
    ++size;
  }
  return size - 1;
}

/// In a single column, `""` is how an empty text is told from an empty row.
bool CsvRows::is_empty(const CsvRow& row) const {
  if (row.cells.size() == 1) return row.raw.empty();
  if (!row.cells.empty())
    return std::ranges::all_of(row.cells, [](const CsvCell& cell) { return cell.text.empty(); });
  return std::ranges::all_of(row.raw,
                             [&](char c) { return c == dialect_.separator || c == ' ' || c == '\t'; });
}

void CsvRows::add(std::size_t raw_size, std::size_t width, std::span<const CsvCell> cells) {
  const CsvRow row{text_.substr(at_, raw_size), ++lines_, width, cells};
  if (dialect_.has_quotes) lines_ += static_cast<std::uint32_t>(count_rare(row.raw, '\n'));
  at_ += raw_size;
  at_ += text_.substr(at_).starts_with("\r\n") ? 2 : 1;
  if (!is_empty(row)) rows_.push_back(row);
}

// A quotation mark that is never closed is common in sentences that were cut from a longer text. It counts
// only where the row's width shows a cut cell, or where a single column leaves no width to go by.
bool shows_quoting(const CsvRow& row) {
  if (row.cells.size() == 1 && opens_quote(row.raw)) return true;
  if (!row.cells.empty()) return std::ranges::any_of(row.cells, is_quoted_with_doubling, &CsvCell::text);
  return std::ranges::any_of(split_at(row.raw, '\t'),
                             [](const std::string& cell) { return opens_quote(cell) || closes_quote(cell); });
}

}  // namespace lmprep
