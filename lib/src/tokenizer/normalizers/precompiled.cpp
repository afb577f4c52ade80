// A CharMap as Hugging Face applies it. A grapheme cluster of under six bytes is replaced as a whole by the
// shortest rule that starts it. Failing that, each character is looked up alone. So clusters matter only
// where a rule applies and the next character is short and joins it, and only there are they worked out.
#include <unicode/uchar.h>

#include "base/utf8.hpp"
#include "text/unicode.hpp"
#include "tokenizer/normalizers/char_map.hpp"
#include "tokenizer/normalizers/text_normalizer.hpp"
#include "tokenizer/splitters/byte_search.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLongestWholeCluster = 5;

UChar32 cluster_char_at(std::string_view text, std::size_t at) {
  return static_cast<UChar32>(first_code_point(text.substr(at)).value);
}

int break_class_of(UChar32 c) {
  constexpr UChar32 kMarkOfUnicode16 = 0x897;
  return c == kMarkOfUnicode16 ? U_GCB_EXTEND : u_getIntPropertyValue(c, UCHAR_GRAPHEME_CLUSTER_BREAK);
}

/// Whether the character at `at` ends a sequence of emoji or a conjunct of Indic consonants.
bool is_linked(std::string_view text, std::size_t at) {
  constexpr UChar32 kJoiner = 0x200D;
  const UChar32 last = cluster_char_at(text, at);
  const auto is_picture = [](UChar32 c) { return u_hasBinaryProperty(c, UCHAR_EXTENDED_PICTOGRAPHIC) != 0; };
  const auto is_linking_script = [](UChar32 c) {
    return (c >= 0x900 && c < 0xA00) || (c >= 0xA80 && c < 0xB80) || (c >= 0xC00 && c < 0xC80) ||
           (c >= 0xD00 && c < 0xD80);
  };
  const auto is_consonant = [&](UChar32 c) {
    return is_linking_script(c) &&
           u_getIntPropertyValue(c, UCHAR_INDIC_SYLLABIC_CATEGORY) == U_INSC_CONSONANT;
  };
  const bool may_be_emoji = is_picture(last) && cluster_char_at(text, start_of_char(text, at - 1)) == kJoiner;
  if (!may_be_emoji && !is_consonant(last)) return false;
  bool has_virama = false;
  while (at != 0) {
    at = start_of_char(text, at - 1);
    const UChar32 c = cluster_char_at(text, at);
    if (c != kJoiner && break_class_of(c) != U_GCB_EXTEND)
      return may_be_emoji ? is_picture(c) : has_virama && is_consonant(c);
    has_virama = has_virama || (is_linking_script(c) && (c & 0x7F) == 0x4D);
  }
  return false;
}

/// Whether the character at `at` belongs to the cluster before it. Flags are left out, being too long to
/// matter.
bool continues_cluster(std::string_view text, std::size_t at) {
  if (at == 0 || at == text.size()) return false;
  const int left = break_class_of(cluster_char_at(text, start_of_char(text, at - 1)));
  const int right = break_class_of(cluster_char_at(text, at));
  const auto is_control = [](int kind) {
    return kind == U_GCB_CONTROL || kind == U_GCB_CR || kind == U_GCB_LF;
  };
  if (is_control(left) || is_control(right)) return left == U_GCB_CR && right == U_GCB_LF;
  if (right == U_GCB_EXTEND || right == U_GCB_ZWJ || right == U_GCB_SPACING_MARK || left == U_GCB_PREPEND)
    return true;
  if (left == U_GCB_L) return right == U_GCB_L || right == U_GCB_V || right == U_GCB_LV || right == U_GCB_LVT;
  if (left == U_GCB_LV || left == U_GCB_V) return right == U_GCB_V || right == U_GCB_T;
  if (left == U_GCB_LVT || left == U_GCB_T) return right == U_GCB_T;
  return is_linked(text, at);
}

std::size_t chars_in_utf8(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

class PrecompiledNormalizer : public TextNormalizer {
 public:
  explicit PrecompiledNormalizer(std::string_view char_map)
      : map_(char_map),
        sought_(first_bytes_where([&](std::uint8_t byte) { return map_.may_apply_at(byte); })) {}

  void append(std::string_view segment, Buffer<char>& bytes, const EncoderOptions& options) const override {
    Appender out(bytes);
    std::size_t copied = 0;
    const auto try_at = [&](std::size_t at) {
      const auto rule = at >= copied ? rule_at(segment, at) : std::nullopt;
      if (!rule) return;
      out.append_padded(segment.data() + copied, at - copied);
      out.append(rule->replacement);
      copied = at + rule->size;
    };
    for_each_byte_in(sought_, segment, options, [&](std::size_t at) {
      if (at != 0 && is_ascii_byte(segment[at - 1])) try_at(at - 1);
      try_at(at);
    });
    out.append(segment.substr(copied));
  }

  // Hugging Face gives each character of the result a number of the segment's characters that it stands
  // for. Those that are removed count towards the character before them. At the segment's start there is
  // none, so they are not counted, and all that follows is traced to an earlier place than its own.
  std::size_t trace_head(std::string_view segment, std::size_t head, std::string_view result) const override {
    const std::size_t head_chars = chars_in_utf8(segment.substr(0, head));
    std::vector<std::size_t> stands_for;
    std::size_t counted = 0;
    for (std::size_t at = 0; at < segment.size() && counted <= head_chars;) {
      const std::string_view unchanged = segment.substr(at, size_of_char(segment[at]));
      const CharMap::Rule rule = rule_at(segment, at).value_or(CharMap::Rule{unchanged.size(), unchanged});
      const std::size_t old_chars = chars_in_utf8(segment.substr(at, rule.size));
      const std::size_t new_chars = chars_in_utf8(rule.replacement);
      at += rule.size;
      for (std::size_t i = 0; i < new_chars; ++i) stands_for.push_back(i < old_chars ? 1 : 0);
      if (stands_for.empty()) continue;
      if (old_chars > new_chars) stands_for.back() += old_chars - new_chars;
      counted += old_chars;
    }
    std::size_t traced = 0;
    std::size_t chars_before = 0;
    for (const std::size_t chars : stands_for) {
      if (traced >= result.size()) return result.size();
      // One that stands for none is traced to the character before it.
      if (chars_before + (chars == 0 ? 0 : 1) > head_chars) break;
      traced += size_of_char(result[traced]);
      chars_before += chars;
    }
    return traced;
  }

 private:
  std::optional<CharMap::Rule> rule_at(std::string_view text, std::size_t at) const {
    const std::size_t char_size = size_of_char(text[at]);
    const std::size_t window = std::min(kLongestWholeCluster, text.size() - at);
    auto rule = map_.rule_for({&text[at], window}, CharMap::Prefers::shortest);
    if (!rule) return std::nullopt;
    const bool may_be_short = char_size < window && char_size + size_of_char(text[at + char_size]) <= window;
    std::size_t size = char_size;
    while (may_be_short && size <= kLongestWholeCluster && continues_cluster(text, at + size))
      size += size_of_char(text[at + size]);
    const bool is_whole = size > char_size && size <= kLongestWholeCluster && !continues_cluster(text, at);
    if (!is_whole) size = char_size;
    return rule->size <= size ? std::optional(CharMap::Rule{size, rule->replacement}) : std::nullopt;
  }

  CharMap map_;
  ByteSet sought_;
};

}  // namespace

SharedNormalizer make_precompiled_normalizer(std::string_view char_map) {
  return std::make_shared<PrecompiledNormalizer>(char_map);
}

}  // namespace lmprep
