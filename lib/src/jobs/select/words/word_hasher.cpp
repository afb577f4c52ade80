#include "jobs/select/words/word_hasher.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <utility>

#include "base/utf8.hpp"
#include "text/icu.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kLetterFactor = 0x9E3779B97F4A7C15;
constexpr std::uint64_t kWordFactor = 0xD1342543DE82EF95;

// A word's hash has its low byte clear, so a token's entry keeps a code there: whether a word ends before the
// token's letters, whether one ends after them, and how many they are.
constexpr std::uint64_t kCodeBits = 0xFF;
constexpr std::uint64_t kEndsBefore = 1;
constexpr std::uint64_t kEndsAfter = 2;
constexpr unsigned kLetterCountShift = 2;
constexpr std::uint64_t kMostLetters = 62;
/// The code of any other token, which is taken byte by byte.
constexpr std::uint64_t kIrregular = 0xFF;

/// By code, what the word so far is multiplied by.
constexpr std::array<std::uint64_t, 256> kCodeFactors = [] {
  std::array<std::uint64_t, 256> factors = {};
  for (std::size_t code = 0; code < factors.size(); ++code) {
    factors[code] = (code & kEndsBefore) != 0 ? 0 : 1;
    for (std::size_t letter = 0; letter < code >> kLetterCountShift; ++letter) factors[code] *= kLetterFactor;
  }
  return factors;
}();

std::uint64_t with_letter(std::uint64_t word, char32_t letter) {
  return word * kLetterFactor + (scramble(letter) & ~kCodeBits);
}

/// Whether more bytes could make a character of an invalid one that takes up all of `bytes`.
bool could_go_on(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  return lead >= 0xC2 && lead <= 0xF4;
}

/// Han, kana, Thai and their like, where a line may break within a run of letters.
bool is_written_without_spaces(UChar32 c) {
  const int breaking = u_getIntPropertyValue(c, UCHAR_LINE_BREAK);
  return breaking == U_LB_IDEOGRAPHIC || breaking == U_LB_CONDITIONAL_JAPANESE_STARTER ||
         breaking == U_LB_COMPLEX_CONTEXT || breaking == U_LB_NONSTARTER;
}

icu::UnicodeString folded_and_decomposed(UChar32 c) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfkd = icu::Normalizer2::getNFKDInstance(status);
  check_icu(status);
  icu::UnicodeString text = nfkd->normalize(icu::UnicodeString(c), status);
  text = nfkd->normalize(text.foldCase(), status);
  check_icu(status);
  return text;
}

}  // namespace

TokenWords::TokenWords(const Spellings& spellings, const ParallelFor& parallel_for)
    : spellings_(spellings), entries_(spellings.size()) {
  const Slices slices{spellings.size(), 65536};
  parallel_for(slices.count(), [&](std::size_t slice) {
    WordHasher hasher;
    for (std::size_t id = slices.begin(slice); id < slices.end(slice); ++id)
      entries_[id] = hasher.entry_of(spellings[id]);
  });
}

std::span<const WordHasher::Atom> WordHasher::atoms_of(char32_t code_point) {
  const auto kind_of = [](UChar32 c) {
    using Kind = Atom::Kind;
    const std::uint32_t category = U_GET_GC_MASK(c);
    if ((category & U_GC_ND_MASK) != 0) return Kind::digit;
    if ((category & (U_GC_P_MASK | U_GC_S_MASK | U_GC_Z_MASK | U_GC_CC_MASK)) != 0) return Kind::separator;
    if (!is_written_without_spaces(c)) return Kind::letter;
    return u_hasBinaryProperty(c, UCHAR_IDEOGRAPHIC) != 0 ? Kind::ideograph : Kind::syllable;
  };
  const std::size_t number = code_point >> 8;
  if (number >= pages_.size()) pages_.resize(number + 1);
  if (!pages_[number]) {
    auto page = std::make_unique<Page>();
    for (std::size_t low = 0; low < 256; ++low) {
      const icu::UnicodeString text = folded_and_decomposed(static_cast<UChar32>(number << 8 | low));
      for (std::int32_t at = 0; at < text.length(); at = text.moveIndex32(at, 1)) {
        const UChar32 c = text.char32At(at);
        const bool is_ignored = (U_GET_GC_MASK(c) & (U_GC_MN_MASK | U_GC_CF_MASK)) != 0;
        if (!is_ignored) page->atoms.push_back({static_cast<char32_t>(c), kind_of(c)});
      }
      page->starts[low + 1] = static_cast<std::uint16_t>(page->atoms.size());
    }
    pages_[number] = std::move(page);
  }
  const Page& page = *pages_[number];
  const std::size_t low = code_point & 0xFF;
  return std::span(page.atoms).subspan(page.starts[low], page.starts[low + 1] - page.starts[low]);
}

// A token is regular if it is one run of letters, with or without separators around it.
std::uint64_t WordHasher::entry_of(std::string_view spelling) {
  using Kind = Atom::Kind;
  std::uint64_t word = 0;
  std::uint64_t letters = 0;
  std::uint64_t ends = 0;
  const auto separate = [&] { ends |= letters == 0 ? kEndsBefore : kEndsAfter; };
  while (!spelling.empty()) {
    const CodePoint c = first_code_point(spelling);
    if (!c.valid) return kIrregular;
    spelling.remove_prefix(c.size);
    for (const Atom atom : atoms_of(c.value)) {
      if (atom.kind != Kind::letter && atom.kind != Kind::digit) separate();
      if (atom.kind == Kind::separator) continue;
      if ((ends & kEndsAfter) != 0 || letters == kMostLetters) return kIrregular;
      word = with_letter(word, atom.value);
      ++letters;
      if (atom.stands_alone()) separate();
    }
  }
  return word | letters << kLetterCountShift | ends;
}

template <class Visit>
void WordHasher::for_each_atom(std::string_view bytes, Visit visit) {
  std::string joined;
  if (!partial_.empty()) {
    joined = std::exchange(partial_, {}).append(bytes);
    bytes = joined;
  }
  while (!bytes.empty()) {
    const CodePoint c = first_code_point(bytes);
    if (!c.valid && c.size == bytes.size() && could_go_on(bytes)) {
      partial_ = bytes;
      return;
    }
    for (const Atom atom : atoms_of(c.valid ? c.value : U' ')) visit(atom);
    bytes.remove_prefix(c.size);
  }
}

// A word of Chinese has about two characters, and one of Japanese or Thai about three of theirs.
void WordHasher::hash_text(std::string_view text, WordHashes& out, Buffer<WordTraits>& traits) {
  using Kind = Atom::Kind;
  const std::size_t first_word = out.size();
  for_each_atom(text, [&](Atom atom) {
    const bool is_digit = atom.kind == Kind::digit;
    const auto ordinal = static_cast<std::uint16_t>(
        is_digit ? static_cast<char32_t>(u_charDigitValue(static_cast<UChar32>(atom.value))) : atom.value);
    if (atom.kind == Kind::ideograph) {
      traits.push_back({.size = WordTraits::kWholeSize / 2});
    } else if (atom.kind == Kind::syllable) {
      traits.push_back({.size = WordTraits::kWholeSize / 3});
    } else if (atom.kind != Kind::separator && word_ == 0) {
      traits.push_back({.is_symbol = true, .ordinal = ordinal});
    } else if (atom.kind != Kind::separator) {
      WordTraits& word = traits[traits.size() - 1];
      word.is_symbol = word.is_symbol && is_digit;
      word.ordinal = static_cast<std::uint16_t>(word.ordinal * 10 + ordinal);
    }
    take_atom(atom, out);
  });
  finish(first_word, out);
}

void WordHasher::hash_ids(IdRun ids, const TokenWords& table, WordHashes& out) {
  const std::size_t first_word = out.size();
  ids.visit([&](auto typed) { take_ids(typed, table, out); });
  finish(first_word, out);
}

std::string_view WordHasher::find_words(std::string_view text, std::size_t first, std::size_t count) {
  std::size_t begin = text.size();
  std::size_t end = 0;
  std::size_t begun = 0;  // words
  bool is_in_word = false;
  for (std::size_t at = 0; at < text.size() && begun <= first + count;) {
    const CodePoint c = first_code_point(text.substr(at));
    for (const Atom atom : atoms_of(c.valid ? c.value : U' ')) {
      const bool is_letter = atom.kind != Atom::Kind::separator;
      if (is_letter && (!is_in_word || atom.stands_alone())) ++begun;
      is_in_word = is_letter && !atom.stands_alone();
      if (!is_letter || begun <= first || begun > first + count) continue;
      begin = std::min(begin, at);
      end = at + c.size;
    }
    at += c.size;
  }
  return text.substr(begin, end - std::min(begin, end));
}

// The inner loop has no branch that depends on where words end: it always stores, and only sometimes counts.
template <class Id>
void WordHasher::take_ids(std::span<const Id> ids, const TokenWords& table, WordHashes& out) {
  const std::uint64_t* const entries = table.entries_.data();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (partial_.empty()) {
      out.reserve(out.size() + (ids.size() - i) + 2);
      std::uint64_t* next = out.end();
      std::uint64_t word = word_;
      for (; i < ids.size(); ++i) {
        const std::uint64_t entry = entries[ids[i]];
        const std::uint64_t code = entry & kCodeBits;
        if (code == kIrregular) break;
        *next = word;
        next += code & (word != 0 ? kEndsBefore : 0);
        word = word * kCodeFactors[code] + (entry - code);
        const std::uint64_t ends_after = (code & kEndsAfter) / kEndsAfter;  // then it has letters
        *next = word;
        next += ends_after;
        word &= ends_after - 1;
      }
      out.resize(static_cast<std::size_t>(next - out.begin()));
      word_ = word;
      if (i == ids.size()) return;
    }
    for_each_atom(table.spellings_[ids[i]], [&](Atom atom) { take_atom(atom, out); });
  }
}

void WordHasher::take_atom(Atom atom, WordHashes& out) {
  const bool is_separator = atom.kind == Atom::Kind::separator;
  if (is_separator || atom.stands_alone()) end_word(out);
  if (!is_separator) word_ = with_letter(word_, atom.value);
  if (atom.stands_alone()) end_word(out);
}

void WordHasher::end_word(WordHashes& out) {
  if (word_ != 0) out.push_back(std::exchange(word_, 0));
}

// Runs of words are polynomials too, and must not be linear in the letters.
void WordHasher::finish(std::size_t first_word, WordHashes& out) {
  end_word(out);
  partial_.clear();
  for (std::uint64_t& word : std::span(out).subspan(first_word)) word = scramble(word);
}

WordRuns::WordRuns(std::size_t longest) : powers_{1} {
  while (powers_.size() <= longest) powers_.push_back(powers_.back() * kWordFactor);
}

void WordRuns::assign(std::span<const std::uint64_t> words) {
  sums_.resize(words.size() + 1);
  std::uint64_t* next = sums_.data();
  std::uint64_t sum = 0;
  *next++ = sum;
  for (const std::uint64_t word : words) {
    sum = sum * kWordFactor + word;
    *next++ = sum;
  }
}

}  // namespace lmprep
