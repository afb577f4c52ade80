#include "tokenizer/sentencepiece_tokenizer.hpp"

#include <fmt/core.h>
#include <sentencepiece_processor.h>

#include "lmprep/error.hpp"

namespace lmprep {
namespace {

using sentencepiece::SentencePieceProcessor;

class SentencePieceEncoder : public TextEncoder {
 public:
  explicit SentencePieceEncoder(const SentencePieceProcessor& processor) : processor_(processor) {}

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
  template <class Token, class Use>
  void encode_each(const MarkedText& texts, Use use) const {
    std::vector<Token> tokens;
    std::uint64_t number = 0;
    texts.for_each_segment([&](std::string_view text, std::uint32_t /*mark*/) {
      ++number;
      if (const auto status = processor_.Encode(text, &tokens); !status.ok())
        throw Error(ErrorKind::data, "SentencePiece failed: " + status.ToString(), "", number);
      use(tokens);
    });
  }

  const SentencePieceProcessor& processor_;
};

class SentencePieceTokenizer : public LoadedTokenizer {
 public:
  SentencePieceTokenizer(const ModelFile& file, std::uint64_t digest) {
    if (const auto status = processor_.LoadFromSerializedProto(file.content); !status.ok()) {
      throw Error(
          ErrorKind::data,
          fmt::format("this is neither a tokenizer.json nor a SentencePiece model ({})", status.ToString()),
          file.path);
    }
    traits_ = {.family = Family::sentencepiece,
               .size = static_cast<std::uint32_t>(processor_.GetPieceSize()),
               .digest = digest};
    if (processor_.eos_id() >= 0) traits_.end_of_document = processor_.eos_id();
  }

  std::optional<std::uint32_t> id_of(std::string_view token) const override {
    const int id = processor_.PieceToId(token);
    return processor_.IdToPiece(id) == token ? std::optional<std::uint32_t>(id) : std::nullopt;
  }

  std::string token_of(std::uint32_t id) const override { return processor_.IdToPiece(static_cast<int>(id)); }

  std::unique_ptr<TextEncoder> make_encoder(const EncoderOptions& /*options*/) const override {
    return std::make_unique<SentencePieceEncoder>(processor_);
  }

  void decode(std::span<const std::uint32_t> ids, std::string& out) const override {
    out += processor_.DecodeIds(std::vector<int>(ids.begin(), ids.end()));
  }

 private:
  SentencePieceProcessor processor_;
};

}  // namespace

std::unique_ptr<LoadedTokenizer> make_sentencepiece_tokenizer(const ModelFile& file, std::uint64_t digest) {
  return std::make_unique<SentencePieceTokenizer>(file, digest);
}

}  // namespace lmprep
