#include "text/quality/characters.hpp"

#include <unicode/uchar.h>

#include <array>
#include <string_view>

namespace lmprep {
namespace {

constexpr std::u32string_view kQuotes = U"'\"`´‘’‚“”„«»「」『』（）〔〕【】《》〈〉,";
constexpr std::u32string_view kSplitOff = U":;!?¡¿()[]{}<>_#*&…–—·。？！，、；：～।،۔؛؟٪";
/// Besides ASCII's, the control characters and what ends a sentence.
constexpr std::u32string_view kOtherPunctuation = U"«´»–—’“”„…∶━►、〈〉《》「」【】％（），１：；～";
/// Where datatrove's list differs from Unicode's property Sentence_Terminal.
constexpr std::u32string_view kKhmerStops = U"\u17D4\u17D5\u17D6\u17D9\u17DA";
constexpr std::u32string_view kNoStops = U"\u2024\u2CF9\u2CFA\u2CFB\uFE12\uFE15\uFE16";

CharacterClass look_up_class(char32_t c) {
  const auto is_among = [&](std::u32string_view list) { return list.find(c) != std::u32string_view::npos; };
  const std::uint32_t category = U_GET_GC_MASK(static_cast<UChar32>(c));
  const bool is_letter = (category & U_GC_L_MASK) != 0;
  const bool is_digit = c >= '0' && c <= '9';
  const bool is_terminal = u_hasBinaryProperty(static_cast<UChar32>(c), UCHAR_S_TERM) != 0;
  const bool ends_sentence = (is_terminal && !is_among(kNoStops)) || is_among(kKhmerStops);
  return {
      .is_letter = is_letter,
      .is_lower = is_letter && (category & U_GC_LU_MASK) == 0,
      .is_upper = is_letter && (category & U_GC_LL_MASK) == 0,
      .is_digit = is_digit,
      .is_punctuation = (c < 0xA0 && !is_letter && !is_digit) || ends_sentence || is_among(kOtherPunctuation),
      .ends_sentence = ends_sentence,
      .is_split_off = is_among(kQuotes) || is_among(kSplitOff),
      .is_quote = is_among(kQuotes),
      .is_icon = (category & U_GC_SO_MASK) != 0,
      .is_currency = (category & U_GC_SC_MASK) != 0};
}

}  // namespace

CharacterClass class_of_character(char32_t c) {
  static const auto table = [] {
    std::array<CharacterClass, 0x10000> classes;
    for (char32_t each = 0; each < classes.size(); ++each) classes[each] = look_up_class(each);
    return classes;
  }();
  return c < table.size() ? table[c] : look_up_class(c);
}

}  // namespace lmprep
