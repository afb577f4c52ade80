#include "vocab/dictionary_file.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <numeric>
#include <utility>

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "text/json_record.hpp"
#include "text/separators.hpp"
#include "vocab/dictionary_rows.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kOverwriteFlag = "#fairseq:overwrite";

/// Removes the last field and the space before it from `row`. A tab serves where fairseq would fail.
std::optional<std::string_view> take_last_field(std::string_view& row) {
  std::size_t at = row.rfind(' ');
  const std::string_view after_space = at == std::string_view::npos ? row : trim_start(row.substr(at + 1));
  if (at == std::string_view::npos || after_space.find('\t') != std::string_view::npos) at = row.rfind('\t');
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view field = trim_start(row.substr(at + 1));
  row = row.substr(0, at);
  return field;
}

bool is_sentencepiece_vocab(std::string_view text) {
  for (int line = 0; line < 8 && !text.empty(); ++line) {
    const std::string_view row = take_line(text);
    if (row == "<unk>\t0" || row.find("\t-") != std::string_view::npos) return true;
  }
  return false;
}

/// Takes the rows of one file apart.
class RowParser {
 public:
  struct Fields {
    std::string_view word;
    std::int64_t count;
    bool overwrite;
  };

  explicit RowParser(const DictionaryRows& rows) : rows_(rows) {}

  /// Nothing for a blank row.
  std::optional<Fields> parse(std::string_view row) {
    row = trim_end(row);
    if (row.empty()) return std::nullopt;
    if (!is_utf8(row)) fail(fmt::format("invalid UTF-8 in {}; save the dictionary as UTF-8", excerpt(row)));
    std::string_view word = row;
    auto field = take_last_field(word);
    const bool overwrite = field == kOverwriteFlag;
    if (overwrite) field = take_last_field(word);
    const auto count = field ? parse_decimal<std::int64_t>(*field) : std::nullopt;
    if (!count) fail_count(row, field);
    is_first_row_ = false;
    return Fields{word, *count, overwrite};
  }

  [[noreturn]] void fail(std::string cause) const {
    if (is_sentencepiece_vocab(rows_.head())) {
      cause =
          "this is a SentencePiece .vocab file, not a fairseq dictionary; turn it into one with 'lmprep dict "
          "convert'";
    }
    throw Error(ErrorKind::data, std::move(cause), rows_.path(), rows_.line());
  }

 private:
  [[noreturn]] void fail_count(std::string_view row, std::optional<std::string_view> field) const {
    if (is_first_row_ && (row == "{" || row.starts_with("{\"")))
      fail("this is JSON, not a fairseq dictionary of 'WORD COUNT' rows");
    if (is_first_row_ && !field) {
      fail(
          "this is a word list without counts, not a fairseq dictionary; turn it into one with 'lmprep dict "
          "convert'");
    }
    if (!field) fail(fmt::format("the row {} has no count; expected 'WORD COUNT'", excerpt(row)));
    fail(fmt::format("the count {} is not a 64-bit decimal integer; expected 'WORD COUNT'", excerpt(*field)));
  }

  const DictionaryRows& rows_;
  bool is_first_row_ = true;
};

std::string duplicate_row_cause(std::string_view word, bool is_special) {
  return fmt::format("{} {}; remove the row, or end it with {} to give the word a new id", excerpt(word),
                     is_special ? "is a special symbol, which is not listed" : "is a duplicate",
                     kOverwriteFlag);
}

void add_rows(DictionaryRows rows, Vocabulary& vocabulary, const Warn& warn) {
  RowParser parser(rows);
  bool warned_of_space = false;
  bool warned_of_special = false;
  const auto warn_once = [&](bool& warned, std::string text) {
    if (warn && !std::exchange(warned, true)) warn({std::move(text), rows.path(), rows.line()});
  };
  while (const auto row = rows.next()) {
    const auto fields = parser.parse(row->text);
    if (!fields) continue;
    const std::string_view word = fields->word;
    const auto old_id = vocabulary.find(word);
    const bool is_special = old_id && *old_id < vocabulary.specials();
    if (old_id && !fields->overwrite) parser.fail(duplicate_row_cause(word, is_special));
    if (is_special) {
      warn_once(warned_of_special,
                fmt::format(
                    "the row overwrites the special symbol {}: as in fairseq, that word gets the id {} in a "
                    "text, while the symbol's role stays with the id {}",
                    excerpt(word), vocabulary.size(), *old_id));
    }
    if (separator_at_end(word) != 0) {
      warn_once(warned_of_space,
                fmt::format(
                    "the word {} ends in a space, so no token can match it; leave one space before the count",
                    excerpt(word)));
    }
    vocabulary.add_row(word, fields->count, fields->overwrite);
  }
}

/// Passes the text of the rows in a slice to `put`, piece by piece.
template <class Put>
void spell_rows(const Vocabulary& vocabulary, bool keep_flags, const Slices& slices, std::size_t slice,
                Put put) {
  constexpr std::size_t kAhead = 8;
  for (std::size_t row = slices.begin(slice); row < slices.end(slice); ++row) {
    const auto id = static_cast<TokenId>(vocabulary.specials() + row);
    if (row + kAhead < slices.total) vocabulary.prefetch(id + kAhead);
    std::array<char, 24> count{' '};
    put(vocabulary.word(id));
    put({count.data(), std::to_chars(&count[1], count.end(), vocabulary.count(id)).ptr});
    if (keep_flags && vocabulary.has_overwrite_flag(id)) put(" "), put(kOverwriteFlag);
    put("\n");
  }
}

}  // namespace

void read_dictionary(const InputFile& file, bool as_fairseq, Vocabulary& vocabulary, const Warn& warn,
                     const std::stop_token& stop) {
  add_rows(DictionaryRows(file, as_fairseq, stop), vocabulary, warn);
}

std::string read_dictionary_text(const InputFile& file, bool as_fairseq, const std::stop_token& stop) {
  DictionaryRows rows(file, as_fairseq, stop);
  RowParser parser(rows);
  std::string text;
  while (const auto row = rows.next()) {
    // A mark that is kept must not make a row of a blank line.
    parser.parse(rows.line() == 1 ? without_byte_order_marks(row->text) : row->text);
    text.append(row->text).append(row->ending);
  }
  return text;
}

void parse_dictionary(std::string_view text, const std::string& path, Vocabulary& vocabulary,
                      const Warn& warn, const std::stop_token& stop) {
  add_rows(DictionaryRows(text, path, stop), vocabulary, warn);
}

std::unique_ptr<Vocabulary> load_dictionary(const std::string& path,
                                            std::span<const std::string> extra_specials) {
  const InputFile file = InputFinder({}).find_one(path);
  auto vocabulary = std::make_unique<Vocabulary>(extra_specials);
  read_dictionary(file, false, *vocabulary, {}, {});
  return vocabulary;
}

void write_dictionary(const Vocabulary& vocabulary, bool keep_flags, OutputFile& file,
                      const ParallelFor& parallel_for) {
  const Slices slices{vocabulary.size() - vocabulary.specials(), 8192};
  std::vector<std::uint64_t> offsets(slices.count() + 1);
  parallel_for(slices.count(), [&](std::size_t slice) {
    std::uint64_t size = 0;
    spell_rows(vocabulary, keep_flags, slices, slice, [&](std::string_view piece) { size += piece.size(); });
    offsets[slice + 1] = size;
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  parallel_for(slices.count(), [&](std::size_t slice) {
    std::string text(offsets[slice + 1] - offsets[slice], '\0');
    char* end = text.data();
    spell_rows(vocabulary, keep_flags, slices, slice,
               [&](std::string_view piece) { end += piece.copy(end, piece.size()); });
    file.write_at(offsets[slice], text);
  });
  file.close();
}

bool same_symbols(const Vocabulary& a, const Vocabulary& b) {
  if (a.size() != b.size()) return false;
  for (TokenId id = 0; id < a.size(); ++id) {
    if (a.word(id) != b.word(id)) return false;
  }
  return true;
}

}  // namespace lmprep
