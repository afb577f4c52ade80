// BPE without a list of merges: two neighbours may be joined if their bytes spell a token. Looking bytes up
// takes much longer than looking up two ids, so all pairs that spell a token are listed once.
#include <cmath>
#include <numeric>

#include "base/utf8.hpp"
#include "tokenizer/models/byte_cuts.hpp"
#include "tokenizer/models/joins.hpp"
#include "tokenizer/models/merger.hpp"

namespace lmprep {
namespace {

/// Gives each pair of symbols the token that it spells, among those for which `includes(id)`. `id_of_symbol`
/// takes bytes, and gives kNoToken for what is no symbol.
template <class Includes, class IdOfSymbol>
PairTable pairs_that_spell(const TokenList& tokens, Includes includes, IdOfSymbol id_of_symbol) {
  constexpr std::uint32_t kAhead = 8;
  std::vector<Merge> merges;
  merges.reserve(3 * tokens.count());
  for (std::uint32_t id = 0; id < tokens.id_limit(); ++id) {
    const std::string_view later = tokens.token(id + 2);
    for (std::size_t size = 3; size < later.size(); ++size) {
      tokens.prefetch(later.substr(0, size));
      tokens.prefetch(later.substr(later.size() - size));
    }
    if (!includes(id)) continue;
    const std::string_view token = tokens.token(id);
    for (std::size_t size = 1; size < token.size(); ++size) {
      const std::uint32_t left = id_of_symbol(token.substr(0, size));
      const std::uint32_t right = left != kNoToken ? id_of_symbol(token.substr(size)) : kNoToken;
      if (right != kNoToken) merges.push_back({left, right, id});
    }
  }
  PairTable pairs(merges.size());
  for (std::size_t i = 0; i < merges.size(); ++i) {
    if (i + kAhead < merges.size()) pairs.prefetch(merges[i + kAhead].left, merges[i + kAhead].right);
    pairs.set(merges[i].left, merges[i].right, merges[i].result);
  }
  return pairs;
}

class RankBpe : public PieceModel {
 public:
  explicit RankBpe(SharedTokens tokens)
      : tokens_(std::move(tokens)),
        pairs_(pairs_that_spell(
            *tokens_, [](std::uint32_t) { return true; },
            [&](std::string_view bytes) { return tokens_->id_of(bytes); })) {
    for (unsigned byte = 0; byte < 256; ++byte)
      byte_ids_[byte] = tokens_->id_of(std::string(1, static_cast<char>(byte)));
    for (std::uint32_t id = 0; id < tokens_->id_limit(); ++id) joins_.add(tokens_->token(id));
  }

  template <class Add>
  void spell(std::string_view piece, Add add) const {
    for (std::size_t at = 0; at < piece.size(); ++at) add(byte_ids_[piece[at] & 0xFF], at);
  }

  static std::uint32_t* write(std::uint32_t id, std::string_view /*bytes*/, std::uint32_t* out) {
    *out = id;
    return out + 1;
  }

  const RankBpe& rules() const { return *this; }
  const PairTable& merges() const { return pairs_; }
  static std::uint32_t rank_of(std::uint32_t merge) { return merge; }
  static std::uint32_t result_of(std::uint32_t merge) { return merge; }

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<Encoder>(*this, options);
  }

  void find_cuts(std::string_view piece, Buffer<std::uint32_t>& cuts,
                 const std::stop_token& stop) const override {
    joins_.find_cuts(piece, cuts, stop, [](std::string_view, std::string_view) { return true; });
  }

 private:
  class Encoder : public BpeEncoder<RankBpe> {
   public:
    Encoder(const RankBpe& bpe, const EncoderOptions& options)
        : BpeEncoder(bpe, options), tokens_(*bpe.tokens_) {}

    std::uint32_t whole_token(std::string_view piece) override { return tokens_.id_of(piece); }

   private:
    const TokenList& tokens_;
  };

  SharedTokens tokens_;
  PairTable pairs_;
  std::array<std::uint32_t, 256> byte_ids_{};
  Joins joins_;
};

/// All characters of the tokens with a score. One that is no token by itself gets an id above the tokens'.
TokenList list_chars(const TokenList& tokens, const std::vector<double>& scores) {
  std::vector<bool> is_listed(0x110000);
  std::vector<std::string_view> found;
  for (std::uint32_t id = 0; id < tokens.id_limit(); ++id) {
    const std::string_view token = tokens.token(id);
    for (std::size_t at = 0; at < token.size(); at += size_of_char(token[at])) {
      if (std::isnan(scores[id]) && token.size() != size_of_char(token[0])) break;
      const CodePoint c = first_code_point(token.substr(at));
      if (!is_listed[c.value]) found.push_back(token.substr(at, c.size));
      is_listed[c.value] = true;
    }
  }
  TokenList chars(found.size());
  std::uint32_t spare_id = tokens.id_limit();
  for (const std::string_view c : found) {
    if (spare_id == kMostTokens)
      throw Error(ErrorKind::data, "there are more symbols than the limit of 2,097,150");
    chars.add(c, tokens.find(c) ? tokens.id_of(c) : spare_id++);
  }
  return chars;
}

/// It starts from characters, and the higher score comes first.
class SentencePieceBpe : public PieceModel {
 public:
  SentencePieceBpe(SharedTokens tokens, ScoredSettings settings)
      : tokens_(std::move(tokens)),
        settings_(std::move(settings)),
        fallback_(*tokens_),
        chars_(list_chars(*tokens_, settings_.scores)),
        pairs_(pairs_that_spell(
            *tokens_, [&](std::uint32_t id) { return !std::isnan(settings_.scores[id]); },
            [&](std::string_view bytes) {
              return bytes.size() == size_of_char(bytes[0]) ? chars_.id_of(bytes) : tokens_->id_of(bytes);
            })),
        ranks_(tokens_->id_limit() + 1, kNoRank) {
    const std::vector<double>& scores = settings_.scores;
    std::vector<std::uint32_t> by_score(scores.size());
    std::iota(by_score.begin(), by_score.end(), 0U);
    std::erase_if(by_score, [&](std::uint32_t id) { return std::isnan(scores[id]); });
    std::ranges::stable_sort(by_score, std::greater<>(), [&](std::uint32_t id) { return scores[id]; });
    for (std::uint32_t i = 0; i < by_score.size(); ++i) {
      const bool ties = i != 0 && scores[by_score[i]] == scores[by_score[i - 1]];
      ranks_[by_score[i]] = ties ? ranks_[by_score[i - 1]] : i;
      joins_.add(tokens_->token(by_score[i]));
      byte_cuts_.add(tokens_->token(by_score[i]));
    }
    for (unsigned c = 0; c < ascii_ids_.size(); ++c)
      ascii_ids_[c] = chars_.id_of(std::string(1, static_cast<char>(c)));
  }

  template <class Add>
  void spell(std::string_view piece, Add add) const {
    for (std::size_t at = 0; at < piece.size();) {
      const std::size_t size = is_ascii_byte(piece[at]) ? 1 : size_of_char(piece[at]);
      add(size == 1 ? ascii_ids_[piece[at] & 0x7F] : chars_.id_of({&piece[at], size}), at);
      at += size;
    }
  }

  std::uint32_t* write(std::uint32_t id, std::string_view bytes, std::uint32_t* out) const {
    const bool is_token = id < tokens_->id_limit();
    if (!is_token && settings_.falls_back_on_bytes) return fallback_.write(bytes, out);
    *out = is_token ? id : sized_unknown(*settings_.unknown, bytes.size());
    return out + 1;
  }

  const SentencePieceBpe& rules() const { return *this; }
  const PairTable& merges() const { return pairs_; }
  std::uint32_t rank_of(std::uint32_t merge) const {
    return ranks_[std::min<std::size_t>(merge, ranks_.size() - 1)];
  }
  static std::uint32_t result_of(std::uint32_t merge) { return merge; }

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<BpeEncoder<SentencePieceBpe>>(*this, options);
  }

  void find_cuts(std::string_view piece, Buffer<std::uint32_t>& cuts,
                 const std::stop_token& stop) const override {
    joins_.find_cuts(piece, cuts, stop, [](std::string_view, std::string_view) { return true; });
  }

  std::optional<std::bitset<256>> bytes_joined_to_mark() const override { return joins_.before_mark(); }
  const ByteCuts* byte_cuts() const override { return &byte_cuts_; }

 private:
  SharedTokens tokens_;
  ScoredSettings settings_;
  ByteFallback fallback_;
  TokenList chars_;
  std::array<std::uint32_t, 128> ascii_ids_{};
  PairTable pairs_;
  std::vector<std::uint32_t> ranks_;  ///< By id, and a last one for kNoToken.
  Joins joins_;
  ByteCuts byte_cuts_;
};

}  // namespace

std::unique_ptr<PieceModel> make_rank_bpe(SharedTokens tokens) {
  return std::make_unique<RankBpe>(std::move(tokens));
}

std::unique_ptr<PieceModel> make_sentencepiece_bpe(SharedTokens tokens, ScoredSettings settings) {
  return std::make_unique<SentencePieceBpe>(std::move(tokens), std::move(settings));
}

}  // namespace lmprep
