// The normalizers that take each character by itself.
#include <unicode/uchar.h>

#include <functional>

#include "base/utf8.hpp"
#include "text/normalizer.hpp"
#include "text/unicode.hpp"
#include "tokenizer/normalizers/text_normalizer.hpp"
#include "tokenizer/splitters/byte_search.hpp"

namespace lmprep {
namespace {

/// Appends what stands for a character. That holds no ASCII which the rule would change.
using CharRule = std::function<void(char32_t, std::string&)>;

/// The rule is asked once about each character of the basic plane, so that those come from a table. ASCII
/// that becomes other ASCII, as capitals and line ends do, is too frequent to visit, and is shifted in bulk.
class CharRewriter : public TextNormalizer {
 public:
  explicit CharRewriter(CharRule rule) : rule_(std::move(rule)), entries_(0x10000) {
    std::string before;
    std::string rewritten;
    for (char32_t c = 0; c < entries_.size(); c = c == 0xD7FF ? 0xE000 : c + 1) {
      before.clear();
      rewritten.clear();
      append_utf8(c, before);
      rule_(c, rewritten);
      const bool is_shifted = c < 0x80 && rewritten.size() == 1 && rewritten != before;
      if (is_shifted)
        add_shift(static_cast<std::uint8_t>(c), static_cast<std::uint8_t>(rewritten[0] - before[0]));
      removes_chars_ = removes_chars_ || rewritten.empty();
      entries_[c] = static_cast<std::uint32_t>(replacements_.size() << 8 | rewritten.size());
      replacements_.append(rewritten);
    }
    // One range for all beyond ASCII is quicker to test than many.
    sought_ =
        first_bytes_where([&](std::uint8_t byte) { return byte >= 0x80 || (entries_[byte] & 0xFF) != 1; });
  }

  void append(std::string_view segment, Buffer<char>& bytes, const EncoderOptions& options) const override {
    const std::size_t start = bytes.size();
    append_replaced(segment, bytes, options);
    const std::span<char> result(bytes.data() + start, bytes.end());
    for (const Shift shift : shifts_) shift.apply(result);
  }

  bool may_lose_first_char() const override { return removes_chars_; }

 private:
  /// Adds `distance` to `count` byte values from `first` on.
  struct Shift {
    std::uint8_t first;
    std::uint8_t count;
    std::uint8_t distance;

    void apply(std::span<char> text) const {
      for (char& byte : text) {
        const bool is_shifted = static_cast<std::uint8_t>(byte - first) < count;
        byte = static_cast<char>(byte + (is_shifted ? distance : 0));
      }
    }
  };

  void add_shift(std::uint8_t byte, std::uint8_t distance) {
    const bool continues = !shifts_.empty() && shifts_.back().distance == distance &&
                           shifts_.back().first + shifts_.back().count == byte;
    if (!continues) shifts_.push_back({byte, 0, distance});
    ++shifts_.back().count;
  }

  void append_replaced(std::string_view segment, Buffer<char>& bytes, const EncoderOptions& options) const {
    Appender out(bytes);
    std::string rewritten;
    std::size_t copied = 0;
    for_each_byte_in(sought_, segment, options, [&](std::size_t at) {
      const char32_t c =
          is_ascii_byte(segment[at]) ? static_cast<char32_t>(segment[at]) : wide_char_at(&segment[at]);
      const bool is_listed = c < entries_.size();
      out.append_padded(segment.data() + copied, at - copied);
      copied = at + size_of_char(segment[at]);
      if (is_listed) return out.append_padded(replacements_.data() + (entries_[c] >> 8), entries_[c] & 0xFF);
      rewritten.clear();
      rule_(c, rewritten);
      out.append(rewritten);
    });
    out.append(segment.substr(copied));
  }

  CharRule rule_;
  /// By character: the place of its replacement, and in the low byte its size. One that stays as it is has a
  /// replacement too, since a branch on that would often be mispredicted.
  std::vector<std::uint32_t> entries_;
  Buffer<char> replacements_;
  ByteSet sought_;
  std::vector<Shift> shifts_;
  bool removes_chars_ = false;
};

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

template <class Visit>
void for_each_char_of(std::string_view text, Visit visit) {
  for (std::size_t at = 0; at < text.size(); at += size_of_char(text[at]))
    visit(first_code_point(text.substr(at)).value);
}

/// BERT's four steps in one pass. All take each character by itself, but for NFD's ordering of marks, and
/// nearly all marks are then stripped. A character that leaves one behind is rewritten to a byte that is in
/// no text, and its segment takes the steps one by one.
class BertNormalizer : public TextNormalizer {
 public:
  explicit BertNormalizer(const BertNormalization& settings)
      : settings_(settings),
        strips_(settings.strips_accents.value_or(settings.lowers_case)),
        rewriter_([this](char32_t c, std::string& out) { rewrite_char(c, out); }) {}

  void append(std::string_view segment, Buffer<char>& out, const EncoderOptions& options) const override {
    const std::size_t start = out.size();
    rewriter_.append(segment, out, options);
    if (bytes_of(out).find(kRemovedByte, start) == std::string_view::npos) return;
    out.resize(start);
    out.append(step_by_step(segment, options.stop));
  }

  bool may_lose_first_char() const override { return rewriter_.may_lose_first_char(); }

 private:
  void rewrite_char(char32_t c, std::string& out) const {
    std::string alone;
    append_utf8(c, alone);
    out += step_by_step(alone, {});
    bool needs_order = false;
    for_each_char_of(out, [&](char32_t left) {
      needs_order = needs_order || (strips_ && u_getCombiningClass(static_cast<UChar32>(left)) != 0);
    });
    if (needs_order) out = kRemovedByte;
  }

  std::string step_by_step(std::string_view text, const std::stop_token& stop) const {
    std::string cleaned;
    for_each_char_of(text, [&](char32_t c) {
      throw_if_stopped(stop);
      clean_for_bert(settings_, c, cleaned);
    });
    Buffer<char> decomposed;
    if (strips_) nfd_.append(cleaned, decomposed, stop);
    std::string result;
    for_each_char_of(strips_ ? bytes_of(decomposed) : cleaned, [&](char32_t c) {
      throw_if_stopped(stop);
      if (strips_ && is_bert_accent(c)) return;
      if (settings_.lowers_case) {
        append_lower_case(c, result);
      } else {
        append_utf8(c, result);
      }
    });
    return result;
  }

  BertNormalization settings_;
  bool strips_;
  Normalizer nfd_{Normalization::nfd, Normalizer::Repertoire::unicode_9};
  CharRewriter rewriter_;
};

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

SharedNormalizer make_accent_stripper() {
  return std::make_shared<CharRewriter>([](char32_t c, std::string& out) {
    if (!is_old_combining_mark(c)) append_utf8(c, out);
  });
}

SharedNormalizer make_nmt_cleaner() { return std::make_shared<CharRewriter>(clean_for_nmt); }

Normalizers make_bert_normalizers(const BertNormalization& settings) {
  return {std::make_shared<BertNormalizer>(settings)};
}

}  // namespace lmprep
