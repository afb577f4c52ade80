#include "vocab/dictionary_file.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <numeric>
#include <utility>

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "text/json_record.hpp"
#include "text/line_reader.hpp"
#include "vocab/dictionary_text.hpp"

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

struct RowFields {
  std::string_view word;
  std::int64_t count;
  bool overwrite;
};

std::string missing_count_cause(std::string_view row, std::optional<std::string_view> field,
                                bool is_first_row) {
  if (is_first_row && (row == "{" || row.starts_with("{\"")))
    return "this is JSON, not a fairseq dictionary of 'WORD COUNT' rows";
  if (is_first_row && !field)
    return "this is a word list without counts, not a fairseq dictionary; turn it into one with 'lmprep dict "
           "convert'";
  if (!field) return fmt::format("the row {} has no count; expected 'WORD COUNT'", excerpt(row));
  return fmt::format("the count {} is not a 64-bit decimal integer; expected 'WORD COUNT'", excerpt(*field));
}

/// Nothing for a blank row. An error has no path or line.
std::optional<RowFields> parse_row(std::string_view row, bool is_first_row) {
  if (row.size() > kLongestRow) throw Error(ErrorKind::data, std::string(kRowTooLong));
  row = trim_end(row);
  if (row.empty()) return std::nullopt;
  if (!is_utf8(row))
    throw Error(ErrorKind::data,
                fmt::format("invalid UTF-8 in {}; save the dictionary as UTF-8", excerpt(row)));
  std::string_view word = row;
  auto field = take_last_field(word);
  const bool overwrite = field == kOverwriteFlag;
  if (overwrite) field = take_last_field(word);
  const auto count = field ? parse_decimal<std::int64_t>(*field) : std::nullopt;
  if (!count) throw Error(ErrorKind::data, missing_count_cause(row, field, is_first_row));
  return RowFields{word, *count, overwrite};
}

Error row_error(std::string cause, const DictionaryText& text, std::uint64_t line) {
  if (is_sentencepiece_vocab(text.head()))
    cause =
        "this is a SentencePiece .vocab file, not a fairseq dictionary; turn it into one with 'lmprep dict "
        "convert'";
  return {ErrorKind::data, std::move(cause), text.path(), line};
}

/// Adds a dictionary's rows, some chunks at a time. The chunks are read and parsed in parallel, and so is
/// adding their words. Only the rare rows that call for a message or a flag are then gone through in order.
/// The first rounds are small, so that a corpus which is given by mistake is refused at once.
class DictionaryLoad {
 public:
  DictionaryLoad(DictionaryText text, Vocabulary& vocabulary, const Warn& warn,
                 const ParallelFor& parallel_for)
      : text_(std::move(text)), vocabulary_(vocabulary), warn_(warn), parallel_for_(parallel_for) {}

  void run() {
    constexpr std::size_t kMostChunks = 256;
    for (std::size_t most = 1; claim_parts(most); most = std::min(16 * most, kMostChunks)) {
      parallel_for_(parts_.size(), [&](std::size_t part) { parse(parts_[part], words_[part]); });
      first_id_ = vocabulary_.size();
      repeated_ = vocabulary_.add_rows(words_, parallel_for_);
      next_repeated_ = 0;
      for (std::size_t part = 0; part < parts_.size(); ++part) review(parts_[part], words_[part]);
    }
  }

 private:
  /// A chunk, parsed up to its end or its first bad row. Rows count from 0 in it, and lines from 1.
  struct Part {
    TextChunk chunk;
    std::size_t lines = 0;
    std::vector<std::uint32_t> row_lines;
    std::vector<std::size_t> flagged_rows;
    std::optional<std::size_t> row_with_space;
    std::optional<std::string> failure;
  };

  bool claim_parts(std::size_t most) {
    parts_.clear();
    std::size_t bytes = 0;  // a stream's chunks are read here, and may be long
    for (Part part; parts_.size() < most && bytes < 16 * kMiB && text_.claim(part.chunk); part = {}) {
      bytes += part.chunk.buffer.size();
      parts_.push_back(std::move(part));
    }
    words_.resize(parts_.size());
    return !parts_.empty();
  }

  void parse(Part& part, WordTable::WordList& words) const {
    text_.load(part.chunk);
    words.clear();
    LineReader lines(part.chunk.text());
    try {
      while (!lines.done()) {
        const auto fields = parse_row(lines.next(), part.chunk.number == 0 && words.empty());
        if (!fields) continue;
        if (fields->overwrite) part.flagged_rows.push_back(words.size());
        if (!part.row_with_space && separator_at_end(fields->word) != 0) part.row_with_space = words.size();
        words.push_back({fields->word, fields->count});
        part.row_lines.push_back(static_cast<std::uint32_t>(lines.count()));
      }
    } catch (const Error& error) {
      part.failure = error.message().text;
    }
    part.lines = lines.count();
  }

  void review(const Part& part, const WordTable::WordList& words) {
    for (const std::size_t row : part.flagged_rows)
      vocabulary_.set_overwrite_flag(static_cast<TokenId>(first_id_ + row));
    if (const auto row = part.row_with_space) {
      warn_once(warned_of_space_, lines_ + part.row_lines[*row],
                fmt::format(
                    "the word {} ends in a space, so no token can match it; leave one space before the count",
                    excerpt(words[*row].word)));
    }
    while (next_repeated_ < repeated_.size() && repeated_[next_repeated_].id < first_id_ + words.size()) {
      const Vocabulary::RepeatedRow& row = repeated_[next_repeated_++];
      review_repeated(row, lines_ + part.row_lines[row.id - first_id_]);
    }
    lines_ += part.lines;
    first_id_ += words.size();
    if (part.failure) throw row_error(*part.failure, text_, lines_);
  }

  void review_repeated(const Vocabulary::RepeatedRow& row, std::uint64_t line) {
    const std::string word = excerpt(vocabulary_.word(row.id));
    const bool is_special = row.old_id < vocabulary_.specials();
    if (!vocabulary_.has_overwrite_flag(row.id)) {
      throw row_error(fmt::format("{} {}; remove the row, or end it with {} to give the word a new id", word,
                                  is_special ? "is a special symbol, which is not listed" : "is a duplicate",
                                  kOverwriteFlag),
                      text_, line);
    }
    if (!is_special) return;
    warn_once(
        warned_of_special_, line,
        fmt::format("the row overwrites the special symbol {}: as in fairseq, that word gets the id {} in a "
                    "text, while the symbol's role stays with the id {}",
                    word, row.id, row.old_id));
  }

  void warn_once(bool& warned, std::uint64_t line, std::string text) const {
    if (warn_ && !std::exchange(warned, true)) warn_({std::move(text), text_.path(), line});
  }

  DictionaryText text_;
  Vocabulary& vocabulary_;
  const Warn& warn_;
  const ParallelFor& parallel_for_;
  bool warned_of_space_ = false;
  bool warned_of_special_ = false;

  std::vector<Part> parts_;
  std::vector<WordTable::WordList> words_;
  std::vector<Vocabulary::RepeatedRow> repeated_;
  // Where the part that is reviewed next begins.
  std::size_t next_repeated_ = 0;
  std::size_t first_id_ = 0;
  std::uint64_t lines_ = 0;
};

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
    if (keep_flags && vocabulary.has_overwrite_flag(id)) {
      put(" ");
      put(kOverwriteFlag);
    }
    put("\n");
  }
}

}  // namespace

void read_dictionary(const InputFile& file, bool as_fairseq, Vocabulary& vocabulary, const Warn& warn,
                     const std::stop_token& stop, const ParallelFor& parallel_for) {
  DictionaryLoad({file, as_fairseq, stop}, vocabulary, warn, parallel_for).run();
}

std::string read_dictionary_text(const InputFile& file, bool as_fairseq, const std::stop_token& stop) {
  DictionaryText chunks(file, as_fairseq, stop);
  std::string text;
  for (TextChunk chunk; chunks.claim(chunk);) {
    chunks.load(chunk);
    text += chunk.text();
    if (chunk.number != 0 && !chunk.overlong) continue;
    // What is no dictionary shows at its start. A mark that is kept must not make a row of a blank line.
    Vocabulary unused;
    parse_dictionary(without_byte_order_marks(text), file.name, unused, {}, stop);
  }
  return text;
}

void parse_dictionary(std::string_view text, const std::string& path, Vocabulary& vocabulary,
                      const Warn& warn, const std::stop_token& stop, const ParallelFor& parallel_for) {
  DictionaryLoad({text, path, stop}, vocabulary, warn, parallel_for).run();
}

std::unique_ptr<Vocabulary> load_dictionary(const std::string& path,
                                            std::span<const std::string> extra_specials,
                                            const ParallelFor& parallel_for) {
  const InputFile file = InputFinder({}).find_one(path);
  auto vocabulary = std::make_unique<Vocabulary>(extra_specials);
  read_dictionary(file, false, *vocabulary, {}, {}, parallel_for);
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
