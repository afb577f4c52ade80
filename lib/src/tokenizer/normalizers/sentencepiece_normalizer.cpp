// SentencePiece's own normalizer. From left to right it takes one of the user's symbols, or else the longest
// rule of the CharMap, or else one character; and it marks and thins out the spaces in what that gives.
#include "text/unicode.hpp"
#include "tokenizer/models/char_trie.hpp"
#include "tokenizer/normalizers/char_map.hpp"
#include "tokenizer/normalizers/text_normalizer.hpp"
#include "tokenizer/splitters/space_marks.hpp"

namespace lmprep {
namespace {

CharTrie trie_of_symbols(const std::vector<std::string_view>& symbols) {
  TokenList list(symbols.size());
  for (const std::string_view symbol : symbols) list.add(symbol, list.id_limit());
  return {list, [](std::uint32_t) { return true; }};
}

class SentencePieceNormalizer : public TextNormalizer {
 public:
  explicit SentencePieceNormalizer(const SentencePieceNormalization& settings)
      : map_(settings.char_map),
        kept_(trie_of_symbols(settings.kept)),
        space_(settings.marks_spaces ? kSpaceMark : " "),
        adds_at_start_(settings.adds_mark && !settings.adds_mark_at_end),
        adds_at_end_(settings.adds_mark && settings.adds_mark_at_end),
        thins_(settings.removes_extra_spaces) {
    // The user's symbols matter only where something could change them.
    if (!settings.char_map.empty() || thins_) {
      for (const std::string_view symbol : settings.kept) starts_kept_.set(symbol[0] & 0xFF);
    }
    // Blanks that no rule concerns are marked in bulk, with the text around them.
    sought_ = first_bytes_where([&](std::uint8_t byte) {
      return (byte == ' ' && !settings.marks_spaces) || map_.may_apply_at(byte) || starts_kept_[byte];
    });
  }

  void append(std::string_view segment, Buffer<char>& bytes, const EncoderOptions& options) const override {
    if (thins_) segment = without_leading_spaces(segment, options.stop);
    if (segment.empty()) return;
    Appender out(bytes);
    const std::size_t start = out.size();
    if (adds_at_start_) out.append(space_);
    bool drops_spaces = thins_;
    std::size_t copied = 0;
    const auto copy_up_to = [&](std::size_t end) {
      while (drops_spaces && copied < end && segment[copied] == ' ') ++copied;
      if (copied == end) return;
      append_with_marks(segment.substr(copied, end - copied), thins_ ? BlankRuns::thinned : BlankRuns::kept,
                        out, options);
      drops_spaces = thins_ && segment[end - 1] == ' ';
    };
    const auto try_at = [&](std::size_t at) {
      const auto rule = at >= copied ? rule_at(segment.substr(at)) : std::nullopt;
      if (!rule) return;
      copy_up_to(at);
      copied = at + rule->size;
      std::string_view text = rule->replacement;
      while (drops_spaces && text.starts_with(' ')) text.remove_prefix(1);
      for (const char& byte : text) out.append(byte == ' ' ? space_ : std::string_view(&byte, 1));
      if (!text.empty()) drops_spaces = thins_ && text.ends_with(' ');
    };
    for_each_byte_in(sought_, segment, options, [&](std::size_t at) {
      if (at != 0 && is_ascii_byte(segment[at - 1])) try_at(at - 1);
      try_at(at);
    });
    copy_up_to(segment.size());
    while (thins_ && out.view().substr(start).ends_with(space_)) out.remove_suffix(space_.size());
    if (adds_at_end_) out.append(space_);
  }

 private:
  /// Null for a character that stays as it is, unless that is a space.
  std::optional<CharMap::Rule> rule_at(std::string_view text) const {
    if (starts_kept_[text[0] & 0xFF]) {
      std::size_t longest = 0;
      kept_.walk(kept_.root(), text, [&](std::uint32_t, std::size_t size) { longest = size; });
      if (longest != 0) return CharMap::Rule{longest, text.substr(0, longest)};
    }
    const auto rule = map_.rule_for(text, CharMap::Prefers::longest);
    return !rule && text[0] == ' ' ? CharMap::Rule{1, " "} : rule;
  }

  std::string_view without_leading_spaces(std::string_view text, const std::stop_token& stop) const {
    while (!text.empty()) {
      throw_if_stopped(stop);
      const auto rule = rule_at(text);
      if (!rule || rule->replacement != " ") break;
      text.remove_prefix(rule->size);
    }
    return text;
  }

  CharMap map_;
  CharTrie kept_;
  std::bitset<256> starts_kept_;
  std::string_view space_;
  bool adds_at_start_;
  bool adds_at_end_;
  bool thins_;
  ByteSet sought_;
};

}  // namespace

SharedNormalizer make_sentencepiece_normalizer(const SentencePieceNormalization& settings) {
  return std::make_shared<SentencePieceNormalizer>(settings);
}

}  // namespace lmprep
