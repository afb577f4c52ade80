// BPE without a list of merges: two neighbours may be joined if their bytes spell a token.
#include <cmath>
#include <numeric>

#include "tokenizer/models/joins.hpp"
#include "tokenizer/models/merger.hpp"

namespace lmprep {
namespace {

class RankBpe : public PieceModel {
 public:
  explicit RankBpe(SharedTokens tokens) : tokens_(std::move(tokens)) {
    for (unsigned byte = 0; byte < 256; ++byte)
      byte_ids_[byte] = tokens_->id_of(std::string(1, static_cast<char>(byte)));
    for (std::uint32_t id = 0; id < tokens_->id_limit(); ++id) {
      const std::string_view token = tokens_->token(id);
      joins_.add(token);
      if (token.size() == 2) pair_ids_[load<std::uint16_t>(token.data())] = id;
    }
  }

  std::uint32_t rank_of(std::uint32_t /*left*/, std::uint32_t /*right*/, std::string_view bytes) const {
    return bytes.size() == 2 ? pair_ids_[load<std::uint16_t>(bytes.data())] : tokens_->id_of(bytes);
  }
  static std::uint32_t result_of(std::uint32_t rank, std::string_view /*bytes*/) { return rank; }

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<Encoder>(*this, options);
  }

  void find_cuts(std::string_view piece, Buffer<std::uint32_t>& cuts,
                 const std::stop_token& stop) const override {
    joins_.find_cuts(piece, cuts, stop, [](std::string_view, std::string_view) { return true; });
  }

 private:
  class Encoder : public PieceEncoder {
   public:
    Encoder(const RankBpe& bpe, const EncoderOptions& options) : bpe_(bpe), merger_(options) {}

    std::uint32_t* encode(std::string_view piece, std::uint32_t* out) override {
      merger_.begin(piece, piece.size());
      for (std::size_t at = 0; at < piece.size(); ++at) merger_.add(bpe_.byte_ids_[piece[at] & 0xFF], at);
      merger_.finish(bpe_, [&](std::uint32_t id, std::string_view) { *out++ = id; });
      return out;
    }

    std::uint32_t whole_token(std::string_view piece) override { return bpe_.tokens_->id_of(piece); }

   private:
    const RankBpe& bpe_;
    Merger merger_;
  };

  SharedTokens tokens_;
  std::array<std::uint32_t, 256> byte_ids_{};
  /// Of the tokens of two bytes, which half of all look-ups ask about.
  std::vector<std::uint32_t> pair_ids_ = std::vector(1 << 16, kNoToken);
  Joins joins_;
};

/// It starts from characters, and the higher score comes first.
class SentencePieceBpe : public PieceModel {
 public:
  SentencePieceBpe(SharedTokens tokens, ScoredSettings settings)
      : tokens_(std::move(tokens)),
        settings_(std::move(settings)),
        fallback_(*tokens_),
        ranks_(tokens_->id_limit(), kNoRank) {
    const std::vector<double>& scores = settings_.scores;
    std::vector<std::uint32_t> by_score(scores.size());
    std::iota(by_score.begin(), by_score.end(), 0U);
    std::erase_if(by_score, [&](std::uint32_t id) { return std::isnan(scores[id]); });
    std::ranges::stable_sort(by_score, std::greater<>(), [&](std::uint32_t id) { return scores[id]; });
    for (std::uint32_t i = 0; i < by_score.size(); ++i) {
      const bool ties = i != 0 && scores[by_score[i]] == scores[by_score[i - 1]];
      ranks_[by_score[i]] = ties ? ranks_[by_score[i - 1]] : i;
      joins_.add(tokens_->token(by_score[i]));
    }
  }

  std::uint32_t rank_of(std::uint32_t /*left*/, std::uint32_t /*right*/, std::string_view bytes) const {
    const std::uint32_t id = tokens_->id_of(bytes);
    return id == kNoToken ? kNoRank : ranks_[id];
  }
  /// Ids are looked up in the end, since tokens may share a rank.
  static std::uint32_t result_of(std::uint32_t /*rank*/, std::string_view /*bytes*/) { return kNoToken; }

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<Encoder>(*this, options);
  }

  void find_cuts(std::string_view piece, Buffer<std::uint32_t>& cuts,
                 const std::stop_token& stop) const override {
    joins_.find_cuts(piece, cuts, stop, [](std::string_view, std::string_view) { return true; });
  }

  std::optional<std::bitset<256>> bytes_joined_to_mark() const override { return joins_.before_mark(); }

 private:
  class Encoder : public PieceEncoder {
   public:
    Encoder(const SentencePieceBpe& bpe, const EncoderOptions& options) : bpe_(bpe), merger_(options) {}

    std::uint32_t* encode(std::string_view piece, std::uint32_t* out) override {
      merger_.begin(piece, piece.size());
      for (std::size_t at = 0; at < piece.size(); at += size_of_char(piece[at])) merger_.add(kNoToken, at);
      merger_.finish(bpe_, [&](std::uint32_t, std::string_view bytes) {
        if (const std::uint32_t id = bpe_.tokens_->id_of(bytes); id != kNoToken) {
          *out++ = id;
        } else if (bpe_.settings_.falls_back_on_bytes) {
          out = bpe_.fallback_.write(bytes, out);
        } else {
          *out++ = sized_unknown(*bpe_.settings_.unknown, bytes.size());
        }
      });
      return out;
    }

   private:
    const SentencePieceBpe& bpe_;
    Merger merger_;
  };

  SharedTokens tokens_;
  ScoredSettings settings_;
  ByteFallback fallback_;
  std::vector<std::uint32_t> ranks_;  ///< By id.
  Joins joins_;
};

}  // namespace

std::unique_ptr<PieceModel> make_rank_bpe(SharedTokens tokens) {
  return std::make_unique<RankBpe>(std::move(tokens));
}

std::unique_ptr<PieceModel> make_sentencepiece_bpe(SharedTokens tokens, ScoredSettings settings) {
  return std::make_unique<SentencePieceBpe>(std::move(tokens), std::move(settings));
}

}  // namespace lmprep
