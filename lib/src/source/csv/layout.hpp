// What the start of a CSV or a TSV says about all of it: its separator, its header and its columns.
#pragma once

#include <string>
#include <vector>

#include "io/byte_stream.hpp"
#include "source/csv/rows.hpp"
#include "source/read_options.hpp"

namespace lmprep {

struct CsvLayout {
  CsvDialect dialect;
  /// From the header, or else their numbers. None for a file without rows.
  std::vector<std::string> columns = {};
  /// The header as it is written, and what it takes with the empty rows above it. Empty without one.
  std::string header = {};
  std::size_t header_bytes = 0;
  std::uint32_t header_lines = 0;
  /// Whether rows that show a spreadsheet's quoting are an error.
  bool refuses_quoting = false;
  /// A warning, if another separator would fit as well.
  std::string doubt = {};
};

inline constexpr std::string_view kQuotedTsv =
    "this row is quoted as a spreadsheet does it, but a TSV is read without quoting; pass --input-format csv "
    "to "
    "undo the quoting, or --input-format tsv to keep the quotation marks as text";
inline constexpr std::string_view kStrayQuote =
    "a cell goes on after its closing quotation mark; double each mark within a quoted cell, or pass "
    "--input-format tsv if the file has tabs and no quoting";
inline constexpr std::string_view kOpenQuote =
    "a quotation mark opens a cell in this row, and none closes it; mend the row, fetch the file again if it "
    "is "
    "truncated, or pass --input-format tsv if it has tabs and no quoting";

/// Consumes nothing of `text`, which is UTF-8. Throws, with the file's `name`, if it lacks the wanted
/// columns.
CsvLayout find_csv_layout(const arrow_module::Module& arrow, BufferedStream& text, const ReadOptions& options,
                          const std::string& name);

}  // namespace lmprep
