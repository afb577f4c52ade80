// ICU puts combining marks in order by insertion, which is quadratic in the length of their run. So a
// long run is decomposed and sorted here first. That leaves its normal form as it is, and ICU nothing
// to move.
#include "text/normalizer.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uniset.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "base/utf8.hpp"
#include "text/icu.hpp"
#include "text/unicode.hpp"

namespace lmprep {
namespace {

/// A run of marks is long from this size on, so looking at one character in as many bytes finds it.
constexpr std::size_t kLongRunBytes = 128;
/// A stop is heard between slices of about this size.
constexpr std::size_t kNormalizedSliceBytes = kMiB;

const icu::Normalizer2* icu_normalizer(Normalization form, UNormalization2Mode mode) {
  const bool compatibility = form == Normalization::nfkc || form == Normalization::nfkd;
  UErrorCode status = U_ZERO_ERROR;
  const auto* normalizer =
      icu::Normalizer2::getInstance(nullptr, compatibility ? "nfkc" : "nfc", mode, status);
  check_icu(status);
  return normalizer;
}

UChar32 icu_char_at(std::string_view text, std::size_t at) {
  return static_cast<UChar32>(first_code_point(text.substr(at)).value);
}

}  // namespace

class Normalizer::Icu {
 public:
  Icu(Normalization form, Repertoire repertoire)
      : first_unstable_byte_(form == Normalization::nfc ? 0xCC : 0xC2) {
    const bool composed = form == Normalization::nfc || form == Normalization::nfkc;
    complete_ = icu_normalizer(form, composed ? UNORM2_COMPOSE : UNORM2_DECOMPOSE);
    decomposer_ = icu_normalizer(form, UNORM2_DECOMPOSE);
    if (repertoire == Repertoire::all) return;
    UErrorCode status = U_ZERO_ERROR;
    repertoire_.applyPattern(icu::UnicodeString(u"[:age=9.0:]"), status).freeze();
    check_icu(status);
    filtered_.emplace(*complete_, repertoire_);
  }

  /// The size of a first part of `text` that can be normalized alone.
  std::size_t slice_size(std::string_view text, const std::stop_token& stop) const {
    if (text.size() <= kNormalizedSliceBytes) return text.size();
    std::size_t end = start_of_char(text, kNormalizedSliceBytes);
    while (end < text.size() && is_known(icu_char_at(text, end)) &&
           complete_->hasBoundaryBefore(icu_char_at(text, end)) == 0) {
      end += first_code_point(text.substr(end)).size;
      throw_if_stopped(stop);
    }
    return end;
  }

  void append_slice(std::string_view text, Buffer<char>& out, const std::stop_token& stop) const {
    unsigned char highest = 0;
    for (const char byte : text) highest = std::max(highest, static_cast<unsigned char>(byte));
    if (highest < first_unstable_byte_) return out.append(text);

    const std::string sorted = with_long_runs_sorted(text, stop);
    if (!sorted.empty()) text = sorted;
    UErrorCode status = U_ZERO_ERROR;
    // The filter is slow, and what is normal by all of Unicode is normal by an older version too.
    const bool is_tested = filtered_ && sorted.empty();
    if (is_tested && complete_->isNormalizedUTF8(piece_of(text), status) != 0) return out.append(text);
    BufferSink sink(out);
    const icu::Normalizer2& normalizer = filtered_ ? *filtered_ : *complete_;
    normalizer.normalizeUTF8(0, piece_of(text), sink, nullptr, status);
    check_icu(status);
  }

 private:
  bool is_known(UChar32 c) const { return !filtered_ || repertoire_.contains(c) != 0; }

  /// Whether the character decomposes into combining marks, of any version of Unicode.
  bool is_mark_at(std::string_view text, std::size_t at) const {
    return (text[at] & 0x80) != 0 && decomposer_->hasBoundaryBefore(icu_char_at(text, at)) == 0;
  }

  /// Empty if there is no long run.
  std::string with_long_runs_sorted(std::string_view text, const std::stop_token& stop) const {
    std::string sorted;
    std::size_t copied = 0;
    for (std::size_t probe = kLongRunBytes; probe < text.size(); probe += kLongRunBytes) {
      std::size_t begin = start_of_char(text, probe);
      if (!is_mark_at(text, begin)) continue;
      std::size_t end = begin;
      while (begin > copied && is_mark_at(text, start_of_char(text, begin - 1)))
        begin = start_of_char(text, begin - 1);
      while (end < text.size() && is_mark_at(text, end)) {
        end += first_code_point(text.substr(end)).size;
        throw_if_stopped(stop);
      }
      probe = end;
      if (end - begin < kLongRunBytes) continue;
      sorted += text.substr(copied, begin - copied);
      append_sorted(text.substr(begin, end - begin), sorted, stop);
      copied = end;
    }
    if (copied != 0) sorted += text.substr(copied);
    return sorted;
  }

  void append_sorted(std::string_view marks, std::string& out, const std::stop_token& stop) const {
    std::map<int, std::string> by_class;
    const auto flush = [&] {
      for (const auto& entry : by_class) out += entry.second;
      by_class.clear();
    };
    icu::UnicodeString parts;
    for (; !marks.empty(); marks.remove_prefix(first_code_point(marks).size)) {
      throw_if_stopped(stop);
      const UChar32 mark = icu_char_at(marks, 0);
      if (!is_known(mark)) {  // nothing moves across it
        flush();
        append_utf8(static_cast<char32_t>(mark), out);
        continue;
      }
      if (decomposer_->getDecomposition(mark, parts) == 0) parts.setTo(mark);
      for (std::int32_t i = 0; i < parts.length(); i = parts.moveIndex32(i, 1)) {
        const UChar32 part = parts.char32At(i);
        append_utf8(static_cast<char32_t>(part), by_class[decomposer_->getCombiningClass(part)]);
      }
    }
    flush();
  }

  /// No character whose bytes are all below this one changes, or changes another.
  unsigned char first_unstable_byte_;
  const icu::Normalizer2* complete_ = nullptr;
  const icu::Normalizer2* decomposer_ = nullptr;
  icu::UnicodeSet repertoire_;
  std::optional<icu::FilteredNormalizer2> filtered_;
};

Normalizer::Normalizer(Normalization form, Repertoire repertoire)
    : icu_(std::make_shared<const Icu>(form, repertoire)) {}

void Normalizer::append(std::string_view text, Buffer<char>& out, const std::stop_token& stop) const {
  while (!text.empty()) {
    throw_if_stopped(stop);
    const std::size_t size = icu_->slice_size(text, stop);
    icu_->append_slice(text.substr(0, size), out, stop);
    text.remove_prefix(size);
  }
}

}  // namespace lmprep
