#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "dataset/storage.hpp"
#include "rows/text/detokenizer.hpp"
#include "tokenizer/codes/words.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

/// What Moses escapes is all punctuation, and so no part of a word.
void blank_moses_escapes(std::string& text) {
  constexpr std::array kEscapes = {"&amp;", "&apos;", "&quot;", "&lt;", "&gt;", "&#124;", "&#91;", "&#93;"};
  if (text.find('&') == std::string::npos) return;
  for (const char* escape : kEscapes) replace_all(text, escape, " ");
}

void append_sentencepiece(std::string_view piece, std::string& out) {
  if (const std::optional<char> byte = byte_of_token(piece)) {
    out += *byte;
    return;
  }
  for (std::size_t at = piece.find(kSpaceMark); at != std::string_view::npos; at = piece.find(kSpaceMark)) {
    out += piece.substr(0, at);
    out += ' ';
    piece.remove_prefix(at + kSpaceMark.size());
  }
  out += piece;
}

class WordDetokenizer : public Detokenizer {
 public:
  WordDetokenizer(std::shared_ptr<const Vocabulary> vocabulary, const Subwords& subwords)
      : vocabulary_(std::move(vocabulary)), kind_(subwords.kind) {
    if (kind_ == SubwordKind::token_ids) tokens_ = make_token_detokenizer(subwords.tokenizer);
    // Where a dictionary has given "<unk>" a new id, only a word that it lacks is encoded as 3.
    while (vocabulary_->find(unknown_).value_or(kUnk) != kUnk) unknown_ = fmt::format("<{}>", unknown_);
  }

  std::uint64_t symbols() const override { return vocabulary_->size(); }
  /// A mark within a word would keep its subwords from being joined.
  bool can_mark() const override { return kind_ == SubwordKind::none; }

  void append(Ids ids, std::string& out) const override {
    if (ids.empty()) return;
    if (kind_ == SubwordKind::none) return append_spaced(ids, out);
    if (kind_ == SubwordKind::marked_units) {
      for (const std::uint32_t id : ids) append_word(id, out);
      if (!goes_on(word(ids.back()))) out.pop_back();  // the space after the last
      return;
    }

    const std::size_t start = out.size();
    if (kind_ == SubwordKind::token_ids) {
      append_tokens(ids, out);
    } else {
      for (const std::uint32_t id : ids) append_word(id, out);
      if (word(ids.front()).starts_with(kSpaceMark)) out.erase(start, 1);  // SentencePiece added it
    }
    std::ranges::replace(std::span(out).subspan(start), '\n', ' ');  // a sentence stays one line
  }

  void append_marked(Ids ids, Mask mask, TextBatch& out) const override {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i != 0) out.bytes() += ' ';
      if (mask[i] != 0 && (i == 0 || mask[i - 1] == 0)) out.begin_trained();
      out.bytes() += word(ids[i]);
      if (mask[i] != 0) out.end_trained();
    }
  }

  Spellings spellings(const ParallelFor& parallel_for) const override {
    const Spellings of_tokens = tokens_ ? tokens_->spellings(parallel_for) : Spellings();
    Spellings all(symbols(), " ");
    all[kUnk] = " unk ";  // the word that texts such as WikiText spell it as
    for (auto id = static_cast<TokenId>(vocabulary_->specials()); id < all.size(); ++id) {
      if (tokens_) {
        if (const std::optional<std::uint32_t> token = token_id_of(id)) all[id] = of_tokens[*token];
        continue;
      }
      all[id].clear();
      append_word(id, all[id]);
      if (kind_ != SubwordKind::pieces) blank_moses_escapes(all[id]);
    }
    return all;
  }

 private:
  std::string_view word(std::uint32_t id) const {
    return id == kUnk ? std::string_view(unknown_) : vocabulary_->word(id);
  }

  bool goes_on(std::string_view unit) const {
    return kind_ == SubwordKind::marked_units && unit.ends_with(kUnitMark);
  }

  /// Summing the sizes first lets the dictionary's cache misses overlap, and `out` grow only once.
  void append_spaced(Ids ids, std::string& out) const {
    std::size_t size = ids.size() - 1;
    for (const std::uint32_t id : ids) size += word(id).size();
    std::size_t at = out.size();
    out.append(size, ' ');
    for (const std::uint32_t id : ids) at += word(id).copy(&out[at], std::string_view::npos) + 1;
  }

  /// With the space that follows it. A piece has its own, before it.
  void append_word(std::uint32_t id, std::string& out) const {
    const std::string_view text = word(id);
    if (kind_ == SubwordKind::pieces) return append_sentencepiece(text, out);
    if (goes_on(text)) {
      out += text.substr(0, text.size() - kUnitMark.size());
    } else {
      out += text;
      out += ' ';
    }
  }

  std::optional<std::uint32_t> token_id_of(std::uint32_t id) const {
    const std::optional<std::uint32_t> number = parse_decimal<std::uint32_t>(word(id));
    return number && *number < tokens_->symbols() ? number : std::nullopt;
  }

  /// A word that is no id of the tokenizer, such as `<unk>`, stays as it is.
  void append_tokens(Ids ids, std::string& out) const {
    std::vector<std::uint32_t> run;
    for (const std::uint32_t id : ids) {
      if (const std::optional<std::uint32_t> token = token_id_of(id)) {
        run.push_back(*token);
        continue;
      }
      tokens_->append(run, out);
      run.clear();
      out += word(id);
    }
    tokens_->append(run, out);
  }

  std::shared_ptr<const Vocabulary> vocabulary_;
  SubwordKind kind_;
  std::unique_ptr<Detokenizer> tokens_;  ///< For SubwordKind::token_ids.
  std::string unknown_ = "<unk>";
};

class NumberDetokenizer : public Detokenizer {
 public:
  explicit NumberDetokenizer(NumberStyle style) : style_(style) {}

  std::uint64_t symbols() const override { return kImpossibleId; }

  void append(Ids ids, std::string& out) const override {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const bool ends_pair = style_ == NumberStyle::paired && i % 2 == 1;
      if (i != 0) out += ends_pair ? '-' : ' ';
      out += std::to_string(ids[i]);
    }
  }

 private:
  NumberStyle style_;
};

}  // namespace

std::unique_ptr<Detokenizer> make_word_detokenizer(std::shared_ptr<const Vocabulary> vocabulary,
                                                   const Subwords& subwords) {
  return std::make_unique<WordDetokenizer>(std::move(vocabulary), subwords);
}

std::unique_ptr<Detokenizer> make_number_detokenizer(NumberStyle style) {
  return std::make_unique<NumberDetokenizer>(style);
}

}  // namespace lmprep
