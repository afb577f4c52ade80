#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "dataset/storage.hpp"
#include "rows/text/detokenizer.hpp"
#include "tokenizer/codes/words.hpp"
#include "tokenizer/decoding/text_table.hpp"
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

void keep_on_one_line(std::span<char> sentence) {
  for (char& byte : sentence) byte = byte == '\n' ? ' ' : byte;
}

class WordDetokenizer : public Detokenizer {
 public:
  WordDetokenizer(std::shared_ptr<const Vocabulary> vocabulary, const Subwords& subwords)
      : vocabulary_(std::move(vocabulary)),
        kind_(subwords.kind),
        texts_({.ids = vocabulary_->size(), .ids_at_once = 64},
               [this](std::uint32_t id, TokenPlace /*place*/) { return text_of(id); }) {
    // Where a dictionary has given "<unk>" a new id, only a word that it lacks is encoded as 3.
    while (vocabulary_->find(unknown_).value_or(kUnk) != kUnk) unknown_ = fmt::format("<{}>", unknown_);
    if (kind_ != SubwordKind::token_ids) return;
    tokens_ = make_token_detokenizer(subwords.tokenizer);
    for (TokenId id = 0; id < vocabulary_->size(); ++id) {
      const std::optional<std::uint32_t> number = parse_decimal<std::uint32_t>(word(id));
      token_ids_.push_back(number && *number < tokens_->symbols() ? *number : kNoToken);
    }
  }

  std::uint64_t symbols() const override { return vocabulary_->size(); }
  /// A mark within a word would keep its subwords from being joined.
  bool can_mark() const override { return kind_ == SubwordKind::none; }

  void append(Ids ids, std::string& out) const override {
    if (tokens_) return append_tokens(ids, out);
    if (ids.empty()) return;
    const std::size_t start = out.size();
    texts_.append(ids, out);
    if (kind_ == SubwordKind::pieces) {
      if (word(ids.front()).starts_with(kSpaceMark)) out.erase(start, 1);  // SentencePiece added it
    } else if (kind_ == SubwordKind::none || !goes_on(word(ids.back()))) {
      out.pop_back();  // the space after the last
    }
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
        if (token_ids_[id] != kNoToken) all[id] = of_tokens[token_ids_[id]];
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

  TokenText text_of(std::uint32_t id) const {
    TokenText text;
    append_word(id, text.bytes);
    if (kind_ == SubwordKind::pieces) keep_on_one_line(text.bytes);
    return text;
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

  /// A word that is no id of the tokenizer, such as `<unk>`, stays as it is.
  void append_tokens(Ids ids, std::string& out) const {
    const std::size_t start = out.size();
    std::vector<std::uint32_t> run;
    run.reserve(ids.size());
    for (const std::uint32_t id : ids) {
      if (token_ids_[id] != kNoToken) {
        run.push_back(token_ids_[id]);
        continue;
      }
      tokens_->append(run, out);
      run.clear();
      out += word(id);
    }
    tokens_->append(run, out);
    keep_on_one_line(std::span(out).subspan(start));
  }

  std::shared_ptr<const Vocabulary> vocabulary_;
  SubwordKind kind_;
  TextTable texts_;
  // For SubwordKind::token_ids, with the token that each word names.
  std::unique_ptr<Detokenizer> tokens_;
  std::vector<std::uint32_t> token_ids_;
  std::string unknown_ = "<unk>";
};

class NumberDetokenizer : public Detokenizer {
 public:
  explicit NumberDetokenizer(NumberStyle style) : style_(style) {}

  std::uint64_t symbols() const override { return kImpossibleId; }

  void append(Ids ids, std::string& out) const override {
    if (style_ == NumberStyle::spaced) {
      texts_.append(ids, out);
      if (!ids.empty()) out.pop_back();
      return;
    }
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i != 0) out += i % 2 == 1 ? '-' : ' ';
      out += std::to_string(ids[i]);
    }
  }

 private:
  static TokenText text_of(std::uint32_t id, TokenPlace /*place*/) { return {std::to_string(id) + ' '}; }

  NumberStyle style_;
  TextTable texts_{{.ids = kMiB}, text_of};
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
