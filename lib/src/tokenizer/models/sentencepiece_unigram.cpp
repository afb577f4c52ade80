// SentencePiece sums scores over a whole text in single precision. Late in a text the sum is large and
// coarse, so of two nearly equal splits of a word either may win: the ids do not depend on the word alone.
//
// So the cache holds a word's split by exact sums, behind a header that says by how much it won. settle()
// then goes through the text with SentencePiece's own sum. Where rounding cannot have made up that margin,
// the split stands and its scores are added. Elsewhere the word is searched again from that sum.
#include <bit>

#include "tokenizer/models/byte_cuts.hpp"
#include "tokenizer/models/lattice.hpp"

namespace lmprep {
namespace {

/// A longer word is not cached, so it is left to settle().
constexpr std::size_t kLongestForeseenWord = 96;

/// The high half of a float, which is the margin for each character, and the number of ids that follow.
class WordHeader {
 public:
  explicit WordHeader(std::uint32_t bits) : bits_(bits) {}
  WordHeader(float margin, std::size_t ids)
      : bits_((std::bit_cast<std::uint32_t>(margin) & kHighHalf) | static_cast<std::uint32_t>(ids)) {}

  std::uint32_t bits() const { return bits_; }
  float margin() const { return std::bit_cast<float>(bits_ & kHighHalf); }
  std::size_t ids() const { return bits_ & ~kHighHalf; }

 private:
  static constexpr std::uint32_t kHighHalf = 0xFFFF0000;

  std::uint32_t bits_;
};

class SentencePieceUnigramEncoder : public PieceEncoder {
 public:
  SentencePieceUnigramEncoder(const ScoredTokens& model, const EncoderOptions& options)
      : model_(model),
        largest_word_sum_(static_cast<float>(model.largest_score * kLongestForeseenWord)),
        stop_(options.stop),
        exact_(model, options),
        rounded_(model, options) {}

  std::uint32_t* encode(std::string_view word, std::uint32_t* out) override {
    std::uint32_t* end = out + 1;
    bool is_foreseen = word.size() <= kLongestForeseenWord;
    if (is_foreseen) {
      exact_.search(word, 0, [&](std::uint32_t id, std::string_view) {
        is_foreseen = is_foreseen && id != kNoToken;
        *end++ = id;
      });
    }
    const auto chars = static_cast<double>(std::ranges::count(word, false, is_continuation));
    const float margin = is_foreseen ? static_cast<float>(exact_.margin() / chars) : 0;
    *out = WordHeader(margin, static_cast<std::size_t>(end - out - 1)).bits();
    return end;
  }

  void settle(const MarkedText& text, const PieceStarts& starts, EncodedTexts& encoded) override {
    settled_.clear();
    settled_.reserve(text.bytes.size());
    encoded.ends.clear();
    const double* const scores = model_.settings.scores.data();
    const std::uint32_t* mark = text.marks.data();
    const std::uint32_t* in = encoded.ids.data();
    std::uint32_t* out = settled_.data();
    float sum = 0;
    for_each_piece(text, starts, [&](std::string_view word) {
      if (word.front() == kMarkByte) {
        sum = 0;
        if (*mark++ != MarkedText::kEndOfText) {
          *out++ = *in++;
        } else {
          encoded.ends.push_back(static_cast<std::uint32_t>(out - settled_.data()));
        }
        return;
      }
      const WordHeader header(*in++);
      // Each of two rival splits makes at most one addition a character, which errs by at most half an
      // epsilon of the sum. This is twice their total.
      const float rounding = 2 * std::numeric_limits<float>::epsilon() * (std::abs(sum) + largest_word_sum_);
      if (header.margin() > rounding) {
        for (const std::uint32_t id : std::span(in, header.ids())) {
          sum = static_cast<float>(scores[id] + sum);
          *out++ = id;
        }
      } else {
        sum = search_again(word, sum, out, encoded.ends.size() + 1);
      }
      in += header.ids();
    });
    settled_.resize(static_cast<std::size_t>(out - settled_.data()));
    std::swap(encoded.ids, settled_);
  }

 private:
  float search_again(std::string_view word, float sum, std::uint32_t*& out, std::uint64_t text_number) try {
    throw_if_stopped(stop_);
    return rounded_.search(word, sum, [&](std::uint32_t id, std::string_view bytes) {
      if (id != kNoToken) {
        *out++ = id;
      } else if (model_.settings.falls_back_on_bytes) {
        out = model_.fallback.write(bytes, out);
      } else {
        *out++ = sized_unknown(*model_.settings.unknown, bytes.size());
      }
    });
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, "", text_number);
  }

  const ScoredTokens& model_;
  float largest_word_sum_;
  std::stop_token stop_;
  Lattice<double> exact_;
  Lattice<float> rounded_;
  Buffer<std::uint32_t> settled_;
};

class SentencePieceUnigram : public PieceModel {
 public:
  SentencePieceUnigram(SharedTokens tokens, ScoredSettings settings)
      : model_(std::move(tokens), std::move(settings)) {
    for (std::uint32_t id = 0; id < model_.tokens->id_limit(); ++id) {
      if (std::isnan(model_.settings.scores[id])) continue;
      const std::string_view token = model_.tokens->token(id);
      byte_cuts_.add(token);
      for (std::size_t at = 0; (at = token.find(kSpaceMark, at + 1)) != std::string_view::npos;)
        joined_to_mark_.set(token[at - 1] & 0xFF);
    }
  }

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<SentencePieceUnigramEncoder>(model_, options);
  }

  std::size_t most_ids_per_byte() const override { return 2; }  // for the header
  std::optional<std::bitset<256>> bytes_joined_to_mark() const override { return joined_to_mark_; }
  const ByteCuts* byte_cuts() const override { return &byte_cuts_; }

 private:
  ScoredTokens model_;
  ByteCuts byte_cuts_;
  std::bitset<256> joined_to_mark_;
};

}  // namespace

std::unique_ptr<PieceModel> make_sentencepiece_unigram(SharedTokens tokens, ScoredSettings settings) {
  return std::make_unique<SentencePieceUnigram>(std::move(tokens), std::move(settings));
}

}  // namespace lmprep
