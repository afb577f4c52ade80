#include "source/csv/csv_text.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "base/utf8.hpp"
#include "lmprep/wording.hpp"
#include "source/csv/layout.hpp"
#include "source/tables/rows.hpp"
#include "text/cleaner.hpp"
#include "text/json_record.hpp"

namespace lmprep {
namespace {

/// Arrow's string views, so that no cell is copied, however many columns go unread.
class CellViews {
 public:
  CellViews(const CsvRows& parsed, std::size_t width) : memory_(parsed.memory()), columns_(width) {}

  void add(std::span<const CsvCell> row) {
    if (base_ == nullptr) base_ = row.front().text.data();
    for (std::size_t column = 0; column < row.size(); ++column)
      columns_[column].push_back(view_of(row[column].text));
    ++rows_;
  }

  ArrowValues values() const {
    ArrowValues table{rows_};
    for (const std::vector<View>& column : columns_)
      table.children.push_back({rows_, {column.data(), base_}});
    return table;
  }

 private:
  /// The length, and then a short text itself, or else a prefix, a buffer's number and the offset there.
  using View = std::array<std::int32_t, 4>;
  static constexpr std::size_t kLongestInline = 12;

  View view_of(std::string_view text) const {
    View view = {static_cast<std::int32_t>(text.size())};
    const bool is_inline = text.size() <= kLongestInline;
    std::memcpy(&view[1], text.data(), is_inline ? text.size() : sizeof view[1]);
    if (!is_inline) view[3] = static_cast<std::int32_t>(text.data() - base_);
    return view;
  }

  std::shared_ptr<const void> memory_;
  const char* base_ = nullptr;
  std::size_t rows_ = 0;
  std::vector<std::vector<View>> columns_;
};

RowColumns find_csv_columns(const CsvLayout& layout, ReadOptions options, const std::string& name) {
  if (layout.columns.empty()) return {};
  ArrowType table{"+s"};
  for (const std::string& column : layout.columns) table.children.push_back({"vu", column});
  if (options.columns.empty()) options.columns = layout.columns;
  options.has_cells = true;
  return find_columns(*make_schema(table), options, name);
}

/// Cuts after the last whole row that has been read, since a stream's chunk may end before its nominal size.
CutRule csv_cut_rule(const arrow_module::Module& arrow, CsvDialect dialect, const ReadOptions& options) {
  const bool only_lf_ends = !dialect.has_quotes && options.text.line_ends == LineEnds::lf;
  const auto next_cut = [&arrow, dialect, only_lf_ends](std::string_view text, std::size_t from) {
    if (text.size() <= from) return std::string_view::npos;
    text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);  // what follows is unknown, and a CRLF stays whole
    const std::size_t end = only_lf_ends ? text.rfind('\n') + 1 : arrow.whole_csv_rows(text, dialect);
    return end != 0 ? end : std::string_view::npos;
  };
  return {next_cut, options.longest_record};
}

class CsvChunkReader : public ChunkReader {
 public:
  CsvChunkReader(const arrow_module::Module& arrow, CsvLayout layout, std::unique_ptr<ChunkReader> text,
                 Encoding encoding, const ReadOptions& options, const std::string& name)
      : arrow_(arrow),
        layout_(std::move(layout)),
        text_(std::move(text)),
        encoding_(std::move(encoding)),
        columns_(std::make_shared<const RowColumns>(find_csv_columns(layout_, options, name))),
        blanks_lone_crs_(!layout_.dialect.has_quotes && options.text.line_ends == LineEnds::lf),
        longest_(options.longest_record) {}

  bool claim(TextChunk& chunk) override { return !layout_.columns.empty() && text_->claim(chunk); }

  void load(TextChunk& chunk) const override {
    // The header is part of the first chunk's lines, unless nothing follows it.
    const std::uint32_t lines_above = chunk.number == 0 && !chunk.text().empty() ? layout_.header_lines : 0;
    if (chunk.ends_file && !chunk.text().empty() && !chunk.text().ends_with('\n'))
      chunk.buffer.push_back('\n');
    if (blanks_lone_crs_) blank_lone_crs(chunk.buffer);
    const CsvRows parsed(arrow_, chunk.text(), layout_.dialect, layout_.columns.size());

    const auto cells = std::make_shared<CellViews>(parsed, layout_.columns.size());
    CellLines lines{.count = lines_above + parsed.lines(), .encoding = encoding_};
    if (parsed.bytes() != chunk.text().size())
      lines.failure = {describe_rest(parsed, chunk), "", lines.count + 1};
    for (const CsvRow& row : parsed.rows()) {
      const std::uint32_t line = lines_above + row.line;
      if (layout_.refuses_quoting && shows_quoting(row)) {
        lines.failure = {std::string(kQuotedTsv), "", line};
        break;
      }
      if (std::string fault = fault_of(row); !fault.empty()) {
        lines.faults.push_back({std::move(fault), "", line});
        continue;
      }
      cells->add(row.cells);
      lines.of_rows.push_back(line);
    }
    auto batch = std::make_shared<const Owned<ArrowArray>>(make_array(cells->values(), cells));
    const std::int64_t end = (*batch)->length;
    chunk.rows = std::make_shared<const Rows>(Rows{columns_, std::move(batch), 0, end, std::move(lines)});
    chunk.row_bytes = chunk.text().size();
    chunk.buffer.clear();
  }

 private:
  /// Why the chunk's end could not be parsed.
  std::string describe_rest(const CsvRows& parsed, const TextChunk& chunk) const {
    if (parsed.has_stray_quote()) return std::string(kStrayQuote);
    if (!chunk.overlong) return std::string(kOpenQuote);
    return record_too_long(longest_,
                           layout_.dialect.has_quotes ? "check its quotation marks" : "check its line end");
  }

  std::string fault_of(const CsvRow& row) const {
    const std::size_t width = layout_.columns.size();
    if (row.cells.empty()) {
      return fmt::format("this row has {}, but the {} has {}: {}", counted(row.width, "cell"),
                         layout_.header.empty() ? "first row" : "header", width, excerpt(row.raw));
    }
    const bool is_header = width > 1 && without_byte_order_marks(row.raw) == layout_.header;
    return is_header ? "the header stands here again, as in files that were joined" : "";
  }

  const arrow_module::Module& arrow_;
  CsvLayout layout_;
  std::unique_ptr<ChunkReader> text_;
  Encoding encoding_;
  std::shared_ptr<const RowColumns> columns_;
  bool blanks_lone_crs_;
  std::size_t longest_;
};

}  // namespace

TextFile open_csv_text(BufferedStream text, const Encoding& encoding, const InputFile& file,
                       const ReadOptions& options, std::size_t chunk_bytes) {
  if (file.portion.selects_lines())
    throw Error(ErrorKind::usage, "--keep-shards needs both sides of a pair in one table; drop it",
                file.name);
  const arrow_module::Module& arrow = arrow_module::load(file.name);
  const CsvLayout layout = find_csv_layout(arrow, text, options, file.name);
  // A header that ends the file may lack the line end that is counted for it.
  text.consume(std::min(layout.header_bytes, text.peek(layout.header_bytes).size()));
  auto chunks = read_chunks(std::move(text), csv_cut_rule(arrow, layout.dialect, options), chunk_bytes);
  return {.chunks = std::make_unique<CsvChunkReader>(arrow, layout, std::move(chunks), encoding, options,
                                                     file.name),
          .doubt = layout.doubt};
}

}  // namespace lmprep
