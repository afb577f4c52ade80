// A model turns one piece of text into ids. It stands behind the piece cache and runs only on a miss, so
// its ids must depend on the piece alone, unless it says otherwise.
#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/encoding.hpp"
#include "tokenizer/splitters/piece_starts.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {

class ByteCuts;

/// A short piece or fragment that the cache lacks.
struct MissedPiece {
  std::string_view text;
  /// Has room for all of its ids.
  std::uint32_t* ids = nullptr;
  /// Null until they are written.
  std::uint32_t* ids_end = nullptr;
};

/// One worker's use of a model. Pieces are valid UTF-8, not empty, and lie in a Buffer.
class PieceEncoder {
 public:
  virtual ~PieceEncoder() = default;

  /// Tells where the pieces and fragments of the next calls lie, which come in the text's order.
  virtual void begin(const MarkedText& /*text*/, const PieceStarts& /*starts*/) {}
  /// Writes the ids of a piece or a fragment, and returns their end.
  virtual std::uint32_t* encode(std::string_view piece, std::uint32_t* out) = 0;
  /// Shows several pieces before their turn, so that their waits for memory can overlap. It may encode them,
  /// or only prefetch and leave them to encode().
  virtual void encode_ahead(std::span<MissedPiece> /*pieces*/) {}
  /// Whether the last ids of encode() are right for the same bytes anywhere, and so may be cached.
  virtual bool holds_anywhere() const { return true; }
  /// The token that a whole piece is without further ado, or kNoToken. Fragments are not asked about.
  virtual std::uint32_t whole_token(std::string_view /*piece*/) { return kNoToken; }
  /// Sees the ids of all pieces once more, for what depends on their order.
  virtual void settle(const MarkedText& /*text*/, const PieceStarts& /*starts*/, EncodedTexts& /*encoded*/) {}
};

/// Thread-safe. It must outlive its encoders.
class PieceModel {
 public:
  virtual ~PieceModel() = default;

  virtual std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const = 0;
  virtual std::size_t most_ids_per_byte() const { return 1; }
  /// Appends the places within `piece` where it falls into fragments that can be encoded one by one.
  virtual void find_cuts(std::string_view /*piece*/, Buffer<std::uint32_t>& /*cuts*/,
                         const std::stop_token& /*stop*/) const {}
  /// If a text may be cut before its space marks: the bytes after which it may not.
  virtual std::optional<std::bitset<256>> bytes_joined_to_mark() const { return std::nullopt; }
  /// If not null, all pieces are cut by these before they are looked up, and settle() sees the parts.
  virtual const ByteCuts* byte_cuts() const { return nullptr; }
};

using SharedTokens = std::shared_ptr<const TokenList>;

/// Throws if a piece needs more memory than the options allow.
void require_piece_fits(std::size_t piece_bytes, std::uint64_t needed_bytes, const EncoderOptions& options);

struct Merge {
  std::uint32_t left;
  std::uint32_t right;
  std::uint32_t result;
};

/// BPE by a list of merges, as in `tokenizer.json`.
struct BpeSettings {
  /// By rank.
  std::vector<Merge> merges;
  /// It starts from a piece's bytes, and its tokens spell them. Otherwise it starts from characters.
  bool byte_level = false;
  /// A piece that is a token is that token, even if the merges would not reach it.
  bool ignores_merges = false;
  bool falls_back_on_bytes = false;
  /// For what is no token. Without it, that is dropped.
  std::optional<std::uint32_t> unknown = {};
  bool fuses_unknown = false;
  /// Before each character of a piece but its first, and after its last.
  std::string prefix = {};
  std::string suffix = {};
};
std::unique_ptr<PieceModel> make_listed_bpe(SharedTokens tokens, BpeSettings settings);

/// tiktoken's BPE: tokens are bytes, of which all 256 are there, and their ids are their ranks.
std::unique_ptr<PieceModel> make_rank_bpe(SharedTokens tokens);

/// What a vocabulary with scores says beside its tokens.
struct ScoredSettings {
  /// By id. NaN for a token that no text can give.
  std::vector<double> scores;
  std::optional<std::uint32_t> unknown = {};
  double unknown_score = 0;
  bool falls_back_on_bytes = false;
};
std::unique_ptr<PieceModel> make_unigram(SharedTokens tokens, ScoredSettings settings);

/// SentencePiece's own two models. They give each unknown character by itself, with its size above the
/// id's bits, so that it can still be found in the text.
std::unique_ptr<PieceModel> make_sentencepiece_bpe(SharedTokens tokens, ScoredSettings settings);
std::unique_ptr<PieceModel> make_sentencepiece_unigram(SharedTokens tokens, ScoredSettings settings);

inline std::uint32_t sized_unknown(std::uint32_t id, std::size_t size) {
  return id | static_cast<std::uint32_t>(size) << kTokenIdBits;
}

struct WordPieceSettings {
  std::uint32_t unknown = 0;
  std::string prefix = "##";
  std::size_t most_chars = 100;
};
std::unique_ptr<PieceModel> make_wordpiece(const TokenList& tokens, const WordPieceSettings& settings);
std::unique_ptr<PieceModel> make_word_level(SharedTokens tokens, std::uint32_t unknown);

}  // namespace lmprep
