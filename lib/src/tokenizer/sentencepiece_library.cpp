#include "tokenizer/sentencepiece_library.hpp"

#include <sentencepiece_processor.h>

#include "base/require.hpp"
#include "base/stop.hpp"
#include "tokenizer/models/piece_model.hpp"

namespace lmprep {
namespace {

using sentencepiece::SentencePieceProcessor;

class SentencePieceEncoder : public TextEncoder {
 public:
  SentencePieceEncoder(const SentencePieceProcessor& processor, EncoderOptions options)
      : processor_(processor), options_(std::move(options)) {}

  void encode(MarkedText& texts, EncodedTexts& out) override {
    out.ids.clear();
    out.ends.clear();
    encode_each<int>(texts, [&](const std::vector<int>& ids) {
      std::ranges::copy(ids, out.ids.extend(ids.size()).begin());
      out.ends.push_back(static_cast<std::uint32_t>(out.ids.size()));
    });
  }

  // Not from the ids: an unknown piece is spelled as it was in the text.
  void spell(MarkedText& texts, Buffer<char>& out) override {
    encode_each<std::string>(texts, [&](const std::vector<std::string>& pieces) {
      for (const std::string& piece : pieces) {
        if (&piece != pieces.data()) out.push_back(' ');
        out.append(piece);
      }
      out.push_back('\n');
    });
  }

 private:
  /// About the most that the library takes.
  static constexpr std::uint64_t kBytesPerByte = 170;

  template <class Token, class Use>
  void encode_each(const MarkedText& texts, Use use) const {
    std::vector<Token> tokens;
    std::uint64_t number = 0;
    texts.for_each_segment([&](std::string_view text, std::uint32_t /*mark*/) {
      ++number;
      try {
        throw_if_stopped(options_.stop);
        require_piece_fits(text.size(), text.size() * kBytesPerByte, options_);
        if (!processor_.Encode(text, &tokens).ok())
          throw Error(ErrorKind::data, "SentencePiece cannot encode the text");
      } catch (const Error& error) {
        throw Error(error.kind(), error.message().text, "", number);
      }
      use(tokens);
    });
  }

  const SentencePieceProcessor& processor_;
  EncoderOptions options_;
};

class SentencePieceTokenizer : public LoadedTokenizer {
 public:
  SentencePieceTokenizer(const ModelFile& file, Traits traits) {
    if (!processor_.LoadFromSerializedProto(file.content).ok())
      throw Error(ErrorKind::data, "the SentencePiece model is damaged", file.path);
    traits_ = std::move(traits);
    traits_.kind = Kind::sentencepiece;
    traits_.size = static_cast<std::uint32_t>(processor_.GetPieceSize());
    traits_.finds_special_tokens = false;
    if (processor_.bos_id() >= 0) traits_.begin_of_text = processor_.bos_id();
    if (processor_.eos_id() >= 0) traits_.end_of_document = processor_.eos_id();
  }

  bool is_special(std::uint32_t id) const override { return processor_.IsControl(static_cast<int>(id)); }

  std::optional<std::uint32_t> id_of(std::string_view token) const override {
    const int id = processor_.PieceToId(token);
    return processor_.IdToPiece(id) == token ? std::optional<std::uint32_t>(id) : std::nullopt;
  }

  std::string token_of(std::uint32_t id) const override { return processor_.IdToPiece(static_cast<int>(id)); }

  std::unique_ptr<TextEncoder> make_encoder(const EncoderOptions& options) const override {
    require(options.finds_special_tokens != true,
            "lmprep does not implement --special-strings ids for this kind of SentencePiece model");
    return std::make_unique<SentencePieceEncoder>(processor_, options);
  }

  void decode(std::span<const std::uint32_t> ids, std::string& out) const override {
    out += processor_.DecodeIds(std::vector<int>(ids.begin(), ids.end()));
  }

 private:
  SentencePieceProcessor processor_;
};

}  // namespace

std::unique_ptr<LoadedTokenizer> load_with_sentencepiece_library(const ModelFile& file,
                                                                 LoadedTokenizer::Traits traits) {
  return std::make_unique<SentencePieceTokenizer>(file, std::move(traits));
}

}  // namespace lmprep
