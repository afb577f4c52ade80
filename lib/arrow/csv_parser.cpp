// Arrow's CSV reader in its two steps. Its TableReader would run them on threads of its own.
#include <arrow/buffer.h>
#include <arrow/csv/chunker.h>
#include <arrow/csv/parser.h>

#include "support.hpp"

namespace lmprep::arrow_module {
namespace {

arrow::csv::ParseOptions csv_options(CsvDialect dialect) {
  arrow::csv::ParseOptions options;
  options.delimiter = dialect.separator;
  options.quoting = options.newlines_in_values = dialect.has_quotes;
  options.ignore_empty_lines = false;  // so that the rows account for every line
  return options;
}

void take_csv_column(const arrow::csv::BlockParser& parser, int column, CsvBlock& block) {
  auto place = static_cast<std::size_t>(column);
  // Later versions of Arrow pass more.
  const auto take = [&](const std::uint8_t* data, std::uint32_t size, bool is_quoted, auto... /*more*/) {
    block.cells[place] = {{reinterpret_cast<const char*>(data), size}, is_quoted};
    place += block.width;
    return arrow::Status();
  };
  check(parser.VisitColumn(column, take));
}

}  // namespace

std::size_t whole_csv_rows(std::string_view text, CsvDialect dialect) {
  std::shared_ptr<arrow::Buffer> whole;
  std::shared_ptr<arrow::Buffer> rest;
  const auto chunker = arrow::csv::MakeChunker(csv_options(dialect));
  check(chunker->Process(std::make_shared<arrow::Buffer>(text), &whole, &rest));
  return static_cast<std::size_t>(whole->size());
}

CsvBlock parse_csv(std::string_view text, CsvDialect dialect, std::optional<std::size_t> width) {
  CsvBlock block;
  arrow::csv::ParseOptions options = csv_options(dialect);
  options.invalid_row_handler = [&block](const arrow::csv::InvalidRow& row) {
    block.odd_rows.push_back({static_cast<std::size_t>(row.number - 1),
                              static_cast<std::size_t>(row.actual_columns), row.text.size()});
    return arrow::csv::InvalidRowResult::Skip;
  };
  const int columns = width ? static_cast<int>(*width) : -1;
  const int most_rows = width ? INT32_MAX : 1;
  const auto parser =
      std::make_shared<arrow::csv::BlockParser>(bounded_pool(), options, columns, /*first_row=*/1, most_rows);
  std::uint32_t parsed_bytes = 0;
  const arrow::Status status = parser->Parse(text, &parsed_bytes);
  if (!width && status.IsInvalid()) return block;  // there is no whole row to take the width from
  check(status);
  block.memory = parser;
  if (parser->num_rows() == 0) return block;
  block.width = static_cast<std::size_t>(parser->num_cols());
  block.cells.resize(block.width * static_cast<std::size_t>(parser->num_rows()));
  for (int column = 0; column < parser->num_cols(); ++column) take_csv_column(*parser, column, block);
  return block;
}

}  // namespace lmprep::arrow_module
