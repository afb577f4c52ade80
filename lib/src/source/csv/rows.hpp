// What Arrow's parser makes of a text, put back in the text's order and with its lines.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/arrow/module.hpp"

namespace lmprep {

using arrow_module::CsvCell;
using arrow_module::CsvDialect;

struct CsvRow {
  std::string_view raw;    ///< Without its line end.
  std::uint32_t line = 0;  ///< In which it begins, from 1.
  std::size_t width = 0;
  /// Empty if the row has another width than was asked for.
  std::span<const CsvCell> cells = {};
};

/// The rows at the start of a text, without the empty ones. They point into the text, and into this.
class CsvRows {
 public:
  /// Without a `width`, only the first row is read, even if that is empty. A row needs its line end.
  CsvRows(const arrow_module::Module& arrow, std::string_view text, CsvDialect dialect,
          std::optional<std::size_t> width);
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;

  const std::vector<CsvRow>& rows() const { return rows_; }
  /// How much of the text has been read, empty rows included.
  std::size_t bytes() const { return at_; }
  std::uint32_t lines() const { return lines_; }
  /// Whether reading stopped at a row in which a cell goes on after its closing quotation mark. Arrow drops
  /// such marks, and after a stray one it joins rows.
  bool has_stray_quote() const { return has_stray_quote_; }
  /// Owns the cells' texts, which lie in one block in their order.
  const std::shared_ptr<const void>& memory() const { return block_.memory; }

 private:
  std::optional<std::size_t> raw_size_of(std::span<const CsvCell> cells) const;
  bool is_empty(const CsvRow& row) const;
  void add(std::size_t raw_size, std::size_t width, std::span<const CsvCell> cells);

  std::string_view text_;
  CsvDialect dialect_;
  arrow_module::CsvBlock block_;
  std::vector<CsvRow> rows_;
  std::size_t at_ = 0;
  std::uint32_t lines_ = 0;
  bool has_stray_quote_ = false;
};

/// Whether a row of a TSV, read without quoting, shows that a spreadsheet has quoted it.
bool shows_quoting(const CsvRow& row);

}  // namespace lmprep
