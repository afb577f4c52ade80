#include "jobs/examine/decode_sentences.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "jobs/examine/decode_documents.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kTokensAtOnce = 32768;

/// One side of a sentence, or part of a long one.
struct Piece {
  std::size_t side;
  Extent extent;
  bool begins_sentence = true;
  bool ends_sentence = true;
};

/// What a passage holds of one side.
struct PassageTokens {
  std::uint64_t first = 0;
  Buffer<std::uint32_t> ids;
  std::vector<std::uint8_t> mask;  ///< Empty unless the trained words are marked.
};

struct Passage {
  std::vector<Piece> pieces;  ///< Those of one side are next to each other in its `.bin`.
  std::array<PassageTokens, 2> tokens;
  std::string text;
};

/// Turns the ids of one side into words or numbers.
class SideSpeller {
 public:
  SideSpeller(const PrintedSide& side, const DecodeOptions& options)
      : dataset_(side.dataset),
        joiner_(side.joiner),
        options_(options),
        as_numbers_(options.ids || dataset_.alignments),
        as_pairs_(dataset_.alignments && !options.ids) {
    // Where a dictionary has given "<unk>" a new id, only a word that it lacks is encoded as 3.
    while (!as_numbers_ && dataset_.vocabulary->find(unknown_).value_or(kUnk) != kUnk)
      unknown_ = fmt::format("<{}>", unknown_);
  }

  bool needs_whole_sentences() const { return joiner_ != nullptr; }

  void read(std::uint64_t first, std::uint64_t end, PassageTokens& tokens) const {
    tokens.first = first;
    dataset_.reader.read_ids(first, end - first, tokens.ids);
    // A mark within a word would keep its units from being joined.
    if (!marks_trained_tokens(options_, dataset_) || joiner_ != nullptr) return;
    tokens.mask.resize(tokens.ids.size());
    dataset_.reader.read_column(Column::mask, first, tokens.mask);
  }

  void spell(const Piece& piece, const PassageTokens& tokens, std::string& text) const {
    const std::size_t offset = piece.extent.start - tokens.first;
    std::span<const std::uint32_t> ids = std::span(tokens.ids).subspan(offset, piece.extent.size);
    if (piece.ends_sentence && !as_numbers_ && tokens.mask.empty() && !ids.empty() && ids.back() == kEos)
      ids = ids.first(ids.size() - 1);
    const auto is_trained = [&](std::size_t i) {
      return !tokens.mask.empty() && i < ids.size() && tokens.mask[offset + i] != 0;
    };
    const std::size_t start = text.size();
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i != 0 || !piece.begins_sentence) text += as_pairs_ && i % 2 == 1 ? '-' : ' ';
      if (is_trained(i) && (i == 0 || !is_trained(i - 1))) text += options_.trained_begin;
      append(ids[i], piece.extent.start + i, text);
      if (is_trained(i) && !is_trained(i + 1)) text += options_.trained_end;
    }
    if (joiner_ == nullptr) return;
    const std::string words = text.substr(start);
    text.resize(start);
    joiner_->append_text(words, text);
  }

 private:
  void append(std::uint32_t id, std::uint64_t position, std::string& text) const {
    if (id >= (as_numbers_ ? kImpossibleId : dataset_.vocabulary->size()))
      throw id_out_of_range_error(dataset_, position, id);
    if (as_numbers_) {
      text += std::to_string(id);
    } else {
      text += id == kUnk ? std::string_view(unknown_) : dataset_.vocabulary->word(id);
    }
  }

  const StoredDataset& dataset_;
  const SubwordJoiner* joiner_;
  const DecodeOptions& options_;
  bool as_numbers_;
  bool as_pairs_;
  std::string unknown_ = "<unk>";
};

/// Hands out passages in turn, which are then spelled in parallel.
class Speller {
 public:
  Speller(const PrintedSentences& sentences, const DecodeOptions& options)
      : total_((sentences.end - sentences.begin) * sentences.sides.size()) {
    for (const PrintedSide& side : sentences.sides) {
      sides_.emplace_back(side, options);
      cursors_.emplace_back(side.dataset.reader, sentences.begin);
    }
  }

  bool claim(Passage& passage) {
    passage.pieces.clear();
    for (std::size_t load = 0; load < kTokensAtOnce && (rest_ || taken_ < total_);) {
      passage.pieces.push_back(next_piece());
      load += passage.pieces.back().extent.size + 1;
    }
    return !passage.pieces.empty();
  }

  void spell(Passage& passage) const {
    for (std::size_t side = 0; side < sides_.size(); ++side) read_side(side, passage);
    passage.text.clear();
    for (const Piece& piece : passage.pieces) {
      const std::size_t start = passage.text.size();
      sides_[piece.side].spell(piece, passage.tokens[piece.side], passage.text);
      // A tokenizer's ids can spell a tab, which would pass for the end of a side.
      if (sides_.size() > 1) std::ranges::replace(std::span(passage.text).subspan(start), '\t', ' ');
      if (piece.ends_sentence) passage.text += piece.side + 1 == sides_.size() ? '\n' : '\t';
    }
  }

 private:
  Piece next_piece() {
    if (!rest_) {
      const std::size_t side = taken_++ % sides_.size();
      cursors_[side].next();
      rest_ = {side, cursors_[side].extent()};
    }
    Piece piece = *std::exchange(rest_, std::nullopt);
    if (piece.extent.size <= kTokensAtOnce || sides_[piece.side].needs_whole_sentences()) return piece;
    const auto rest_size = static_cast<std::uint32_t>(piece.extent.size - kTokensAtOnce);
    rest_ = {.side = piece.side,
             .extent = {piece.extent.start + kTokensAtOnce, rest_size},
             .begins_sentence = false};
    piece.extent.size = kTokensAtOnce;
    piece.ends_sentence = false;
    return piece;
  }

  void read_side(std::size_t side, Passage& passage) const {
    const std::vector<Piece>& pieces = passage.pieces;
    const auto first = std::ranges::find(pieces, side, &Piece::side);
    if (first == pieces.end()) return;
    const auto last = std::ranges::find(pieces.rbegin(), pieces.rend(), side, &Piece::side);
    sides_[side].read(first->extent.start, last->extent.end(), passage.tokens[side]);
  }

  std::vector<SideSpeller> sides_;
  std::deque<SentenceCursor> cursors_;
  /// These count each side of each sentence.
  std::uint64_t total_;
  std::uint64_t taken_ = 0;
  std::optional<Piece> rest_;
};

}  // namespace

void print_sentences(Job& job, const PrintedSentences& sentences, const DecodeOptions& options,
                     const std::function<void(std::string_view)>& write) {
  Speller speller(sentences, options);
  std::vector<Passage> passages(2 * job.workers().size());
  bool at_start = true;
  job.workers().run({
      .slots = passages.size(),
      .claim = [&](std::size_t slot) { return speller.claim(passages[slot]); },
      .work = [&](std::size_t slot) { speller.spell(passages[slot]); },
      .order =
          [&](std::size_t slot) {
            // A first word that begins with U+FEFF would be read back as a byte-order mark.
            if (std::exchange(at_start, false) && passages[slot].text.starts_with("\uFEFF")) write(" ");
            write(passages[slot].text);
          },
  });
}

}  // namespace lmprep
