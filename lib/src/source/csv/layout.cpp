#include "source/csv/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <tuple>
#include <utility>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/cleaner.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kSampledRows = 30;

struct SampledRow {
  std::vector<std::string> cells;
  std::string raw;
  std::uint32_t line = 0;
  /// The text up to its end.
  std::size_t end_byte = 0;
  std::uint32_t end_line = 0;
};

/// The first rows of a file, as one dialect reads them.
struct CsvSample {
  CsvDialect dialect;
  std::vector<SampledRow> rows = {};
  bool has_stray_quote = false;
  /// What has been read.
  std::size_t bytes = 0;
  std::uint32_t lines = 0;

  std::size_t width() const { return rows.empty() ? 0 : rows.front().cells.size(); }
  /// Whether more text could give it a first row.
  bool lacks_text() const { return rows.empty() && !has_stray_quote; }
};

CsvSample sample_csv(const arrow_module::Module& arrow, std::string_view text, CsvDialect dialect) {
  CsvSample sample{dialect};
  while (sample.rows.size() < kSampledRows && sample.bytes < text.size()) {
    const CsvRows next(arrow, text.substr(sample.bytes), dialect, std::nullopt);
    sample.has_stray_quote = next.has_stray_quote();
    if (next.bytes() == 0) break;
    const std::uint32_t line = sample.lines + 1;
    sample.bytes += next.bytes();
    sample.lines += next.lines();
    if (next.rows().empty() || trim_start(next.rows().front().raw).empty()) continue;
    const CsvRow& row = next.rows().front();
    sample.rows.push_back({{}, std::string(row.raw), line, sample.bytes, sample.lines});
    for (const CsvCell& cell : row.cells) sample.rows.back().cells.emplace_back(cell.text);
  }
  return sample;
}

/// 0 for a key that is not the number of a column.
std::size_t column_number(const std::string& key) {
  std::size_t number = 0;
  const char* const end = key.data() + key.size();
  return !key.starts_with('0') && std::from_chars(key.data(), end, number).ptr == end ? number : 0;
}

/// For a job that takes every cell, and so has no name to know a header by. A row that passes is too short to
/// be of use as a text.
bool looks_like_header(const SampledRow& row) {
  constexpr std::size_t kLongestName = 40;
  const auto may_be_in_name = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view(" _-./#").find(c) != std::string_view::npos;
  };
  return std::ranges::all_of(row.cells, [&](const std::string& cell) {
    const bool is_short = cell.size() <= kLongestName && std::ranges::count(cell, ' ') < 3;
    return is_short && !cell.ends_with('.') && std::ranges::all_of(cell, may_be_in_name);
  });
}

std::size_t rows_of_width(const CsvSample& sample, std::size_t width) {
  const auto has_it = [&](const SampledRow& row) { return row.cells.size() == width; };
  return static_cast<std::size_t>(std::ranges::count_if(sample.rows, has_it));
}

std::size_t usual_width(const CsvSample& sample) {
  std::pair<std::size_t, std::size_t> rows_and_width;
  for (const SampledRow& row : sample.rows)
    rows_and_width = std::max(rows_and_width, {rows_of_width(sample, row.cells.size()), row.cells.size()});
  return rows_and_width.second;
}

/// A spreadsheet pads a title with empty cells, and then only the empty row below tells it from a record.
bool starts_with_title(const CsvSample& sample) {
  if (sample.rows.size() < 2 || usual_width(sample) == 1) return false;
  const SampledRow& first = sample.rows.front();
  const bool is_padded = std::all_of(first.cells.begin() + 1, first.cells.end(),
                                     [](const std::string& cell) { return cell.empty(); });
  return first.cells.size() == 1 || (is_padded && sample.rows[1].line > first.end_line + 1);
}

/// The least is the best. Most rows must have one width, and then it speaks for a separator that it occurs.
std::tuple<bool, bool, std::size_t> misfit_of(const CsvSample& sample) {
  const std::size_t width = usual_width(sample);
  const std::size_t faults =
      sample.rows.size() - rows_of_width(sample, width) + (sample.has_stray_quote ? 1 : 0);
  return {2 * faults > sample.rows.size(), width < 2, faults};
}

class LayoutFinder {
 public:
  LayoutFinder(const arrow_module::Module& arrow, const ReadOptions& options, const std::string& name)
      : arrow_(arrow), options_(options), name_(name), is_tsv_(options.format.of(name) == InputFormat::tsv) {
    for (const std::string& key : options.columns) {
      highest_number_ = std::max(highest_number_, column_number(key));
      if (column_number(key) == 0) names_.push_back(key);
    }
  }

  CsvLayout find(BufferedStream& text) && {
    take_samples(text);
    const auto names_in_first_row = [&](const CsvSample& sample) {
      return sample.rows.empty() ? 0 : count_names(sample.rows.front());
    };
    const CsvSample& named = *std::ranges::max_element(samples_, {}, names_in_first_row);
    if (names_in_first_row(named) != 0) return with_header(named);

    const CsvSample& even = *std::ranges::min_element(samples_, {}, misfit_of);
    if (even.rows.empty()) return without_rows(even);
    refuse_title(even);
    if (options_.columns.empty())
      return looks_like_header(even.rows.front()) ? with_header(even) : numbered(even);
    if (highest_number_ != 0 && highest_number_ <= even.width()) return numbered(even);
    // A header may have numbers for names, such as years.
    if (std::ranges::count(even.rows.front().cells, options_.columns.front()) != 0) return with_header(even);
    fail_without_column(even);
  }

 private:
  void take_samples(BufferedStream& text) {
    std::vector<CsvDialect> dialects = {{',', true}, {';', true}, {'\t', true}};
    if (is_tsv_) dialects = {{'\t', false}};
    for (std::size_t wanted = 64 * kKiB;; wanted *= 4) {
      head_ = text.peek(wanted).substr(0, wanted);
      has_whole_file_ = head_.size() < wanted;
      if (!has_whole_file_ && head_.ends_with('\r')) head_.pop_back();  // it may be half of a CRLF
      if (has_whole_file_ && !head_.ends_with('\n') && !head_.ends_with('\r')) head_ += '\n';
      if (is_tsv_ && options_.text.line_ends == LineEnds::lf) blank_lone_crs(head_);
      samples_.clear();
      for (const CsvDialect dialect : dialects) samples_.push_back(sample_csv(arrow_, head_, dialect));
      if (has_whole_file_ || wanted > options_.longest_record) return;
      if (std::ranges::none_of(samples_, &CsvSample::lacks_text)) return;
    }
  }

  std::size_t count_names(const SampledRow& row) const {
    const auto is_in_row = [&](const std::string& name) { return std::ranges::count(row.cells, name) != 0; };
    return static_cast<std::size_t>(std::ranges::count_if(names_, is_in_row));
  }

  bool refuses_quoting() const { return is_tsv_ && options_.format.given == InputFormat::automatic; }

  CsvLayout with_header(const CsvSample& sample) const {
    const SampledRow& header = sample.rows.front();
    for (const std::string& key : options_.columns) {
      if (std::ranges::count(header.cells, key) < 2) continue;
      fail(fmt::format("the header has the column {} twice; rename one of them", excerpt(key)), header.line);
    }
    CsvLayout layout{sample.dialect,  header.cells,    header.raw,
                     header.end_byte, header.end_line, refuses_quoting()};
    // Without keys all columns are read, whether or not their names differ.
    if (options_.columns.empty()) layout.columns = numbers_up_to(sample.width());
    return layout;
  }

  CsvLayout numbered(const CsvSample& sample) const {
    if (refuses_quoting() && quotes_a_whole_column(sample)) fail(kQuotedTsv, sample.rows.front().line);
    CsvLayout layout{sample.dialect, numbers_up_to(sample.width())};
    layout.refuses_quoting = refuses_quoting();
    const auto fits_as_well = [&](const CsvSample& other) {
      return &other != &sample && other.width() > 1 && misfit_of(other) == misfit_of(sample);
    };
    if (highest_number_ != 0 && std::ranges::any_of(samples_, fits_as_well)) {
      layout.doubt = fmt::format(
          "more than one separator fits the first rows, and {} is taken; a header would settle it",
          excerpt({&sample.dialect.separator, 1}));
    }
    return layout;
  }

  static std::vector<std::string> numbers_up_to(std::size_t width) {
    std::vector<std::string> numbers;
    for (std::size_t number = 1; number <= width; ++number) numbers.push_back(std::to_string(number));
    return numbers;
  }

  /// As R writes its strings.
  static bool quotes_a_whole_column(const CsvSample& sample) {
    constexpr std::size_t kFewestRows = 4;
    for (std::size_t column = 0; column < sample.width() && sample.rows.size() >= kFewestRows; ++column) {
      const auto is_quoted = [&](const SampledRow& row) {
        return column < row.cells.size() && row.cells[column].starts_with('"') &&
               row.cells[column].ends_with('"');
      };
      if (std::ranges::all_of(sample.rows, is_quoted)) return true;
    }
    return false;
  }

  CsvLayout without_rows(const CsvSample& sample) const {
    if (sample.has_stray_quote) fail(kStrayQuote, sample.lines + 1);
    if (!has_whole_file_)
      fail("the first row does not end within the limit; raise --max-record-bytes", sample.lines + 1);
    if (sample.bytes != head_.size()) fail(kOpenQuote, sample.lines + 1);
    return {sample.dialect};
  }

  void refuse_title(const CsvSample& even) const {
    for (const CsvSample& sample : samples_) {
      const auto header =
          std::ranges::find_if(sample.rows, [&](const SampledRow& row) { return count_names(row) != 0; });
      if (header == sample.rows.end() || highest_number_ != 0) continue;
      fail(fmt::format("{} stands above the header, which is in line {}; remove the lines above it",
                       excerpt(sample.rows.front().raw), header->line),
           sample.rows.front().line);
    }
    if (!starts_with_title(even)) return;
    fail(fmt::format("{} stands above rows of {} cells; if it is a title, remove it",
                     excerpt(even.rows.front().raw), usual_width(even)),
         even.rows.front().line);
  }

  /// For a file that is named as a TSV, but is written as a CSV.
  void refuse_false_tsv() const {
    for (const char separator : {'\t', ',', ';'}) {
      const CsvSample sample = sample_csv(arrow_, head_, {separator, true});
      if (sample.rows.empty() || count_names(sample.rows.front()) == 0) continue;
      fail(fmt::format("the header {}; pass --input-format csv",
                       separator == '\t' ? "is quoted, but a TSV is read without quoting" : "has no tabs"),
           sample.rows.front().line);
    }
  }

  [[noreturn]] void fail_without_column(const CsvSample& sample) const {
    if (is_tsv_) refuse_false_tsv();
    const SampledRow& first = sample.rows.front();
    if (highest_number_ != 0) {
      const char* advice =
          is_tsv_ && sample.width() == 1 ? "; for commas or semicolons, pass --input-format csv" : "";
      fail(fmt::format("there is no column {}, since the first row has {}: {}{}", highest_number_,
                       sample.width(), excerpt(first.raw), advice),
           first.line);
    }
    if (!is_utf8(first.raw))
      fail(invalid_text_error(first.raw, find_invalid_utf8(first.raw), {}).message().text, first.line);
    std::vector<std::string> cells;
    cells.reserve(first.cells.size());
    for (const std::string& cell : first.cells) cells.push_back(excerpt(cell));
    const std::string flag = options_.keys_flag.empty() ? "--columns" : options_.keys_flag;
    fail(fmt::format(
             "there is no column {}; choose with {} among {}, or by their numbers from 1 if that row is no "
             "header",
             excerpt(options_.columns.front()), flag, list_some(cells, 40)),
         first.line);
  }

  [[noreturn]] void fail(std::string_view cause, std::uint64_t line) const {
    throw Error(ErrorKind::data, std::string(cause), name_, line);
  }

  const arrow_module::Module& arrow_;
  const ReadOptions& options_;
  const std::string& name_;
  bool is_tsv_;
  /// The keys, which are numbers or names.
  std::size_t highest_number_ = 0;
  std::vector<std::string> names_;
  std::string head_;
  bool has_whole_file_ = false;
  std::vector<CsvSample> samples_;
};

}  // namespace

CsvLayout find_csv_layout(const arrow_module::Module& arrow, BufferedStream& text, const ReadOptions& options,
                          const std::string& name) {
  return LayoutFinder(arrow, options, name).find(text);
}

}  // namespace lmprep
