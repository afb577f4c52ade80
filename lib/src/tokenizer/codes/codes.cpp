#include "tokenizer/codes/codes.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "text/separators.hpp"
#include "text/unicode.hpp"
#include "tokenizer/files/readers.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kVersionHeader = "#version:";

std::string_view without_separators(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kCodesSeparators), text.size()));
  return text.substr(0, text.find_last_not_of(kCodesSeparators) + 1);
}

/// Removes the text up to the first `separator`, and that.
std::string_view take_until(char separator, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

/// An editor may have put one before the header. Anywhere else, U+FEFF is a letter.
std::string_view without_byte_order_mark(std::string_view content) {
  constexpr std::string_view kMarkedHeader = "\uFEFF#version:";
  return content.substr(content.starts_with(kMarkedHeader) ? kMarkedHeader.find('#') : 0);
}

bool is_all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

struct CodesRow {
  explicit CodesRow(std::string_view line) {
    rest = without_separators(line);
    left = take_until(' ', rest);
    right = take_until(' ', rest);
  }

  bool has_count() const { return is_all_digits(rest); }
  bool is_sound() const { return !right.empty() && (rest.empty() || has_count()); }

  std::string_view left;
  std::string_view right;
  std::string_view rest;
};

/// Tells two other files that have the syntax of codes. Either would give a dataset of single letters.
class LookAlikes {
 public:
  void see(const CodesRow& row) {
    has_word_ends_ = has_word_ends_ || row.right.ends_with(kEndOfWord);
    has_spelled_spaces_ = has_spelled_spaces_ || row.left.starts_with("\u0120");
    all_end_in_numbers_ = all_end_in_numbers_ && is_all_digits(row.right);
    all_begin_with_numbers_ = all_begin_with_numbers_ && is_all_digits(row.left);
  }

  void refuse(bool has_header) const {
    if (has_spelled_spaces_ && !has_word_ends_)
      refuse_model("these are the merges of a byte-level BPE; name the folder that also has its vocabulary");
    if (!has_header && all_end_in_numbers_ && !all_begin_with_numbers_)
      refuse_model("this lists words with their counts, not merges; a dictionary goes to --srcdict");
  }

 private:
  bool has_word_ends_ = false;
  bool has_spelled_spaces_ = false;
  bool all_end_in_numbers_ = true;
  bool all_begin_with_numbers_ = true;
};

/// Whether the header names version 0.1. subword-nmt ignores trailing zeros, as in 0.2.0.
bool names_first_version(std::string_view header) {
  std::string_view version = trim_end(trim_start(header.substr(kVersionHeader.size())));
  while (version.ends_with(".0")) version.remove_suffix(2);
  if (version != "0.1" && version != "0.2")
    throw Error(ErrorKind::data, "codes have the version 0.1 or 0.2, not " + excerpt(version), "", 1);
  return version == "0.1";
}

/// The merges as the Merger's rules.
struct CodesRules {
  static constexpr bool kJoinsInRounds = true;

  const PairTable& merges() const { return table.merges(); }
  static std::uint32_t rank_of(std::uint32_t merge) { return MergeTable::rank_of(merge); }
  std::uint32_t result_of(std::uint32_t merge) const { return table.result_of(merge); }

  const MergeTable& table;
};

}  // namespace

bool is_codes_file(std::string_view content) {
  content = without_byte_order_mark(content);
  if (content.starts_with(kVersionHeader)) return true;
  const std::string_view line = content.substr(0, content.find('\n'));
  const CodesRow row(line);
  const bool is_json = row.left.starts_with("{\"") || (row.left == "{" && row.right.starts_with('"') &&
                                                       row.right != "\"" && !row.right.ends_with(kEndOfWord));
  return row.is_sound() && !is_json && !is_rank_file(content);
}

struct Codes::Parsed {
  explicit Parsed(std::string_view content);

  void read_rows(std::string_view rows, bool has_header);
  std::uint32_t intern(std::string_view left, std::string_view right = {});

  TokenList symbols;
  std::vector<Merge> merges;
  bool end_stands_alone = false;
  Buffer<char> spelling;
};

Codes::Parsed::Parsed(std::string_view content) {
  if (const std::size_t at = find_invalid_utf8(content); at != std::string_view::npos)
    throw Error(ErrorKind::data, "invalid UTF-8", "", line_at(content, at));
  std::string_view rows = without_byte_order_mark(content);
  const bool has_header = rows.starts_with(kVersionHeader);
  // fastBPE writes counts and no header, and means the later version.
  end_stands_alone = has_header ? names_first_version(take_until('\n', rows))
                                : !CodesRow(rows.substr(0, rows.find('\n'))).has_count();
  read_rows(rows.substr(0, rows.find_last_not_of(kCodesSeparators) + 1), has_header);
}

void Codes::Parsed::read_rows(std::string_view rows, bool has_header) {
  if (rows.empty()) refuse_model("the codes have no merges; learn them from more text");
  const auto lines = static_cast<std::size_t>(std::ranges::count(rows, '\n')) + 1;
  symbols = TokenList(std::min<std::size_t>(3 * lines, kMostTokens));
  const bool has_counts = CodesRow(rows.substr(0, rows.find('\n'))).has_count();
  LookAlikes look_alikes;
  for (std::uint64_t number = has_header ? 2 : 1; !rows.empty(); ++number) {
    const std::string_view line = take_until('\n', rows);
    const CodesRow row(line);
    if (!row.is_sound() || row.has_count() != has_counts) {
      const std::string expected = has_counts ? "two symbols and a count" : "two symbols";
      throw Error(ErrorKind::data,
                  "expected " + expected + " with single spaces between, not " + excerpt(line), "", number);
    }
    if (std::max(symbols.count(), merges.size()) + 3 >= kMostTokens)
      throw Error(ErrorKind::data, "the codes are past the limit of 2 million symbols", "", number);
    look_alikes.see(row);
    merges.push_back({intern(row.left), intern(row.right), intern(row.left, row.right)});
  }
  look_alikes.refuse(has_header);
}

std::uint32_t Codes::Parsed::intern(std::string_view left, std::string_view right) {
  spelling.clear();
  spelling.append(left);
  spelling.append(right);
  if (const auto known = symbols.find(bytes_of(spelling))) return *known;
  const std::uint32_t id = symbols.id_limit();
  symbols.add(bytes_of(spelling), id);
  return id;
}

Codes::Codes(const ModelFile& file) : Codes(blaming_file(file.path, [&] { return Parsed(file.content); })) {}

Codes::Codes(Parsed parsed)
    : symbols_(std::move(parsed.symbols)),
      merges_(parsed.merges, MergeTable::Repeats::first_counts),
      end_stands_alone_(parsed.end_stands_alone) {}

void WordSegmenter::append_word(std::string_view word, std::string& out) {
  const auto symbol_of = [&](std::string_view letter, std::string_view ending) {
    letter_.clear();
    letter_.append(letter);
    letter_.append(ending);
    return codes_.symbols_.id_of(bytes_of(letter_));
  };
  merger_.clear();
  merger_.add(word, word.size() + 1, [&](auto add) {
    for (std::size_t at = 0; at < word.size();) {
      const std::string_view letter = word.substr(at, size_of_char(word[at]));
      const bool carries_end = at + letter.size() == word.size() && !codes_.end_stands_alone_;
      add(symbol_of(letter, carries_end ? kEndOfWord : ""), at);
      at += letter.size();
    }
    if (codes_.end_stands_alone_) add(symbol_of("", kEndOfWord), word.size());
  });

  merger_.finish(CodesRules{codes_.merges_},
                 [&](std::size_t /*piece*/, std::uint32_t /*symbol*/, std::string_view unit) {
                   if (unit.empty()) return;  // `</w>` by itself
                   if (unit.data() != word.data()) out.append(kUnitMark).push_back(' ');
                   out.append(unit);
                 });
}

void WordSegmenter::append_line(std::string_view line, std::string& out) {
  std::string_view words = without_separators(line);
  const auto leading = static_cast<std::size_t>(words.data() - line.data());
  const std::string_view trailing = line.substr(leading + words.size());
  out.append(line.substr(0, leading));
  while (!words.empty()) {
    const std::string_view word = take_until(' ', words);
    if (word.empty()) continue;
    append_word(word, out);
    if (!words.empty()) out.push_back(' ');
  }
  out.append(trailing);
}

}  // namespace lmprep
