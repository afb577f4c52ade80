// The normalizers that take each character by itself.
#include <bitset>
#include <functional>

#include "text/unicode.hpp"
#include "tokenizer/normalizers/text_normalizer.hpp"
#include "tokenizer/splitters/byte_search.hpp"

namespace lmprep {
namespace {

/// Appends what stands for a character.
using CharRule = std::function<void(char32_t, std::string&)>;

/// The rule is asked once about each character of the basic plane, so that those which it leaves alone
/// are skipped, and those of ASCII come from a table.
class CharRewriter : public TextNormalizer {
 public:
  explicit CharRewriter(CharRule rule) : rule_(std::move(rule)) {
    std::bitset<256> first_bytes;
    std::string before;
    std::string rewritten;
    for (char32_t c = 0; c < changes_.size(); ++c) {
      before.clear();
      rewritten.clear();
      append_utf8(c, before);
      rule_(c, rewritten);
      changes_[c] = rewritten != before;
      if (changes_[c]) first_bytes.set(before[0] & 0xFF);
      if (c < ascii_.size()) ascii_[c] = rewritten;
    }
    // One range for all beyond ASCII is quicker to test than many.
    sought_ = first_bytes_where([&](std::uint8_t byte) { return byte >= 0x80 || first_bytes[byte]; });
  }

  void append(std::string_view segment, Buffer<char>& bytes, const EncoderOptions& options) const override {
    Appender out(bytes);
    std::string rewritten;
    std::size_t copied = 0;
    for_each_byte_in(sought_, segment, options, [&](std::size_t at) {
      const char32_t c =
          is_ascii_byte(segment[at]) ? static_cast<char32_t>(segment[at]) : wide_char_at(&segment[at]);
      if (c < changes_.size() && !changes_[c]) return;
      out.append_padded(segment.data() + copied, at - copied);
      copied = at + size_of_char(segment[at]);
      if (c < ascii_.size()) return out.append(ascii_[c]);
      rewritten.clear();
      rule_(c, rewritten);
      out.append(rewritten);
    });
    out.append(segment.substr(copied));
  }

 private:
  CharRule rule_;
  std::bitset<0x10000> changes_;
  std::array<std::string, 0x80> ascii_;
  ByteSet sought_;
};

SharedNormalizer make_char_remover(bool (*is_removed)(char32_t)) {
  return std::make_shared<CharRewriter>([is_removed](char32_t c, std::string& out) {
    if (!is_removed(c)) append_utf8(c, out);
  });
}

bool lies_in(char32_t c, std::initializer_list<CharRange> ranges) {
  return std::ranges::any_of(ranges, [&](CharRange range) { return c >= range.first && c <= range.last; });
}

bool is_chinese_for_bert(char32_t c) {
  return lies_in(c, {{0x4E00, 0x9FFF},
                     {0x3400, 0x4DBF},
                     {0xF900, 0xFAFF},
                     {0x20000, 0x2A6DF},
                     {0x2A700, 0x2B81F},
                     {0x2B920, 0x2CEAF},
                     {0x2F800, 0x2FA1F}});
}

void clean_for_bert(const BertNormalization& settings, char32_t c, std::string& out) {
  if (settings.spaces_chinese && is_chinese_for_bert(c)) {
    out += ' ';
    append_utf8(c, out);
    out += ' ';
    return;
  }
  const bool is_kept_control = c == '\t' || c == '\n' || c == '\r';
  if (settings.cleans && !is_kept_control && (c == 0xFFFD || is_bert_control(c))) return;
  append_utf8(settings.cleans && char_kinds()[c] == CharKind::space ? ' ' : c, out);
}

void clean_for_nmt(char32_t c, std::string& out) {
  if (lies_in(c, {{0x01, 0x08}, {0x0B, 0x0B}, {0x0E, 0x1F}, {0x7F, 0x7F}, {0x8F, 0x8F}, {0x9F, 0x9F}}))
    return;
  const bool is_space = lies_in(c, {{0x09, 0x0D},
                                    {0x1680, 0x1680},
                                    {0x200B, 0x200F},
                                    {0x2028, 0x2029},
                                    {0x2581, 0x2581},
                                    {0xFEFF, 0xFEFF},
                                    {0xFFFD, 0xFFFD}});
  append_utf8(is_space ? ' ' : c, out);
}

}  // namespace

SharedNormalizer make_lower_caser() { return std::make_shared<CharRewriter>(append_lower_case); }

SharedNormalizer make_accent_stripper() { return make_char_remover(is_old_combining_mark); }

SharedNormalizer make_nmt_cleaner() { return std::make_shared<CharRewriter>(clean_for_nmt); }

Normalizers make_bert_normalizers(const BertNormalization& settings) {
  Normalizers steps = {std::make_shared<CharRewriter>(std::bind_front(clean_for_bert, settings))};
  if (settings.strips_accents.value_or(settings.lowers_case)) {
    steps.push_back(make_unicode_normalizer(Normalization::nfd));
    steps.push_back(make_char_remover(is_bert_accent));
  }
  if (settings.lowers_case) steps.push_back(make_lower_caser());
  return steps;
}

}  // namespace lmprep
