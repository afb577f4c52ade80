// The models that take a piece for a word.
#include "base/stop.hpp"
#include "tokenizer/models/char_trie.hpp"
#include "tokenizer/models/piece_model.hpp"
#include "tokenizer/splitters/byte_search.hpp"

namespace lmprep {
namespace {

/// Takes the longest token again and again. A word that gets stuck, or is too long, is unknown as a whole.
class WordPiece : public PieceModel {
 public:
  WordPiece(const TokenList& tokens, const WordPieceSettings& settings)
      : settings_(settings),
        trie_(tokens, [](std::uint32_t) { return true; }),
        after_prefix_(trie_.walk(trie_.root(), bytes_of(padded_copy(settings.prefix)),
                                 [](std::uint32_t, std::size_t) {})) {}

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<Encoder>(*this, options.stop);
  }

 private:
  class Encoder : public PieceEncoder {
   public:
    Encoder(const WordPiece& model, std::stop_token stop) : model_(model), stop_(std::move(stop)) {}

    std::uint32_t* encode(std::string_view piece, std::uint32_t* out) override {
      const auto chars = static_cast<std::size_t>(std::ranges::count(piece, false, is_continuation));
      if (std::uint32_t* end = chars <= model_.settings_.most_chars ? encode_known(piece, out) : nullptr)
        return end;
      *out = model_.settings_.unknown;
      return out + 1;
    }

    void encode_ahead(std::span<MissedPiece> pieces) override {
      constexpr std::size_t kUsualTokenBytes = 8;
      for (const MissedPiece& piece : pieces)
        model_.trie_.prefetch(model_.trie_.root(), piece.text.substr(0, kUsualTokenBytes));
    }

   private:
    /// Null if it gets stuck.
    std::uint32_t* encode_known(std::string_view rest, std::uint32_t* out) const {
      for (std::optional start = model_.trie_.root(); !rest.empty(); start = model_.after_prefix_) {
        throw_if_stopped(stop_);
        if (!start) return nullptr;
        std::size_t longest = 0;
        model_.trie_.walk(*start, rest, [&](std::uint32_t id, std::size_t size) {
          *out = id;
          longest = size;
        });
        if (longest == 0) return nullptr;
        ++out;
        rest.remove_prefix(longest);
      }
      return out;
    }

    const WordPiece& model_;
    std::stop_token stop_;
  };

  WordPieceSettings settings_;
  CharTrie trie_;
  std::optional<CharTrie::State> after_prefix_;
};

class WordLevel : public PieceModel, public PieceEncoder {
 public:
  WordLevel(SharedTokens tokens, std::uint32_t unknown) : tokens_(std::move(tokens)), unknown_(unknown) {}

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& /*options*/) const override {
    return std::make_unique<WordLevel>(*this);
  }

  std::uint32_t* encode(std::string_view piece, std::uint32_t* out) override {
    *out = tokens_->find(piece).value_or(unknown_);
    return out + 1;
  }

 private:
  SharedTokens tokens_;
  std::uint32_t unknown_;
};

}  // namespace

std::unique_ptr<PieceModel> make_wordpiece(const TokenList& tokens, const WordPieceSettings& settings) {
  return std::make_unique<WordPiece>(tokens, settings);
}

std::unique_ptr<PieceModel> make_word_level(SharedTokens tokens, std::uint32_t unknown) {
  return std::make_unique<WordLevel>(std::move(tokens), unknown);
}

}  // namespace lmprep
