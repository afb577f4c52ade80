#include "vocab/dictionary_file.hpp"

#include <fmt/core.h>

#include <numeric>

#include "base/stop.hpp"
#include "base/utf8.hpp"
#include "text/encoding.hpp"
#include "text/not_text.hpp"
#include "text/separators.hpp"
#include "vocab/word_cache.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kOverwriteFlag = "#fairseq:overwrite";
constexpr std::size_t kLargestDictionary = 16 * kGiB;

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

class RowParser {
 public:
  RowParser(std::string_view text, const std::string& path, Vocabulary& vocabulary, const Warn& warn)
      : text_(text), path_(path), vocabulary_(vocabulary), warn_(warn) {}

  void parse(const std::stop_token& stop) {
    for (std::string_view rest = text_; !rest.empty(); ++line_) {
      throw_if_stopped(stop);
      if (const std::string_view row = trim_end(take_line(rest)); !row.empty()) parse_row(row);
    }
  }

 private:
  void parse_row(const std::string_view row) {
    if (row.size() > kLongestWord + kKiB) fail("the row is longer than the limit of 16 MiB");
    if (!is_utf8(row)) fail(fmt::format("invalid UTF-8 in {}; save the dictionary as UTF-8", excerpt(row)));
    std::string_view word = row;
    auto field = take_last_field(word);
    const bool overwrite = field == kOverwriteFlag;
    if (overwrite) field = take_last_field(word);
    const auto count = field ? parse_decimal<std::int64_t>(*field) : std::nullopt;
    if (!count) fail_count(row, field);
    if (const auto id = vocabulary_.find(word); id && !overwrite) fail_duplicate(word, *id);
    if (separator_at_end(word) != 0 && warn_ && !std::exchange(warned_, true)) {
      warn_({fmt::format(
                 "the word {} ends in a space, so no token can match it; leave one space before the count",
                 excerpt(word)),
             path_, line_});
    }
    vocabulary_.add_row(word, *count, overwrite);
  }

  [[noreturn]] void fail_count(std::string_view row, std::optional<std::string_view> field) const {
    const bool first_row = vocabulary_.size() == vocabulary_.specials();
    if (first_row && (row == "{" || row.starts_with("{\"")))
      fail("this is JSON, not a fairseq dictionary of 'WORD COUNT' rows");
    if (first_row && !field) {
      fail(
          "this is a word list without counts, not a fairseq dictionary; turn it into one with 'lmprep dict "
          "convert'");
    }
    if (!field) fail(fmt::format("the row {} has no count; expected 'WORD COUNT'", excerpt(row)));
    fail(fmt::format("the count {} is not a 64-bit decimal integer; expected 'WORD COUNT'", excerpt(*field)));
  }

  [[noreturn]] void fail_duplicate(std::string_view word, TokenId id) const {
    fail(fmt::format(
        "{} {}; remove the row, or end it with {} to give the word a new id", excerpt(word),
        id < vocabulary_.specials() ? "is a special symbol, which is not listed" : "is a duplicate",
        kOverwriteFlag));
  }

  [[noreturn]] void fail(std::string cause) const {
    if (is_sentencepiece_vocab(text_)) {
      cause =
          "this is a SentencePiece .vocab file, not a fairseq dictionary; turn it into one with 'lmprep dict "
          "convert'";
    }
    throw Error(ErrorKind::data, std::move(cause), path_, line_);
  }

  std::string_view text_;
  const std::string& path_;
  Vocabulary& vocabulary_;
  const Warn& warn_;
  std::uint64_t line_ = 1;
  bool warned_ = false;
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
    if (keep_flags && vocabulary.has_overwrite_flag(id)) put(" "), put(kOverwriteFlag);
    put("\n");
  }
}

}  // namespace

std::string read_dictionary_text(const InputFile& file, bool as_fairseq, const std::stop_token& stop) {
  const auto refuse = [&](std::string cause) { return Error(ErrorKind::data, std::move(cause), file.name); };
  BufferedStream stream = open_input(file, stop).stream;
  const std::string_view head = stream.peek(kKiB);
  if (const auto what = describe_non_text(head, file.name)) throw refuse(*what);
  if (is_archive(head)) throw refuse("this is an archive; name its member as ARCHIVE/MEMBER");
  Encoding encoding;
  try {
    encoding = detect_encoding(head, "", as_fairseq);
  } catch (const Error&) {
    throw refuse(
        "this looks like UTF-16 without a byte-order mark, and --encoding is for texts only; save the "
        "dictionary as UTF-8");
  }
  stream.consume(encoding.mark_bytes);

  std::string text;
  for (std::string_view block; !(block = stream.next_block()).empty(); stream.consume(block.size())) {
    if (std::max<std::uint64_t>(text.size(), file.stored_size()) > kLargestDictionary) {
      throw refuse("a dictionary may hold at most 16 GiB; is this the corpus?");
    }
    text += block;
  }
  if (encoding.name.empty()) return text;
  Buffer<char> converted;
  Transcoder(encoding.name).convert(text, true, converted);
  return std::string(bytes_of(converted));
}

void parse_dictionary(std::string_view text, const std::string& path, Vocabulary& vocabulary,
                      const Warn& warn, const std::stop_token& stop) {
  RowParser(text, path, vocabulary, warn).parse(stop);
}

std::unique_ptr<Vocabulary> load_dictionary(const std::string& path,
                                            std::span<const std::string> extra_specials) {
  const InputFile file = InputFinder({}).find_one(path);
  auto vocabulary = std::make_unique<Vocabulary>(extra_specials);
  parse_dictionary(read_dictionary_text(file, false, {}), file.name, *vocabulary);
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
