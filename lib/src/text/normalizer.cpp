#include "text/normalizer.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uniset.h>

#include <optional>

#include "text/icu.hpp"

namespace lmprep {

struct Normalizer::Icu {
  const icu::Normalizer2* complete = nullptr;
  icu::UnicodeSet repertoire;
  std::optional<icu::FilteredNormalizer2> filtered;
};

Normalizer::Normalizer(Normalization form, Repertoire repertoire)
    : first_unstable_byte_(form == Normalization::nfc ? 0xCC : 0xC2) {
  const bool compatibility = form == Normalization::nfkc || form == Normalization::nfkd;
  const bool composed = form == Normalization::nfc || form == Normalization::nfkc;
  const auto parts = std::make_shared<Icu>();
  UErrorCode status = U_ZERO_ERROR;
  parts->complete = icu::Normalizer2::getInstance(nullptr, compatibility ? "nfkc" : "nfc",
                                                  composed ? UNORM2_COMPOSE : UNORM2_DECOMPOSE, status);
  check_icu(status);
  if (repertoire == Repertoire::unicode_9) {
    parts->repertoire.applyPattern(icu::UnicodeString(u"[:age=9.0:]"), status).freeze();
    check_icu(status);
    parts->filtered.emplace(*parts->complete, parts->repertoire);
  }
  icu_ = parts;
}

bool Normalizer::is_surely_normal(std::string_view text) const {
  unsigned char highest = 0;
  for (const char byte : text) highest = std::max(highest, static_cast<unsigned char>(byte));
  UErrorCode status = U_ZERO_ERROR;
  return highest < first_unstable_byte_ || icu_->complete->isNormalizedUTF8(piece_of(text), status) != 0;
}

void Normalizer::append(std::string_view text, Buffer<char>& out) const {
  BufferSink sink(out);
  UErrorCode status = U_ZERO_ERROR;
  (icu_->filtered ? *icu_->filtered : *icu_->complete)
      .normalizeUTF8(0, piece_of(text), sink, nullptr, status);
  check_icu(status);
}

}  // namespace lmprep
