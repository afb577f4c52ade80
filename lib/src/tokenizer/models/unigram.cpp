// Unigram as Hugging Face has it: each piece by itself, with sums in double precision.
#include "base/utf8.hpp"
#include "tokenizer/models/lattice.hpp"

namespace lmprep {
namespace {

class UnigramEncoder : public PieceEncoder {
 public:
  UnigramEncoder(const ScoredTokens& model, const EncoderOptions& options)
      : model_(model), lattice_(model, options) {}

  std::uint32_t* encode(std::string_view piece, std::uint32_t* out) override {
    std::string_view unknown;  // neighbours fuse
    lattice_.search(piece, 0, [&](std::uint32_t id, std::string_view bytes) {
      if (id == kNoToken || id == model_.settings.unknown) {
        unknown = {bytes.data() - unknown.size(), unknown.size() + bytes.size()};
        return;
      }
      out = write_unknown(std::exchange(unknown, {}), out);
      *out++ = id;
    });
    return write_unknown(unknown, out);
  }

 private:
  std::uint32_t* write_unknown(std::string_view bytes, std::uint32_t* out) const {
    if (bytes.empty()) return out;
    if (!model_.settings.unknown)
      throw Error(ErrorKind::data, "the tokenizer has no token for " + excerpt(bytes) + ", and no 'unk_id'");
    const auto id = model_.tokens->find(bytes);
    if (!id && model_.settings.falls_back_on_bytes && model_.fallback.covers(bytes))
      return model_.fallback.write(bytes, out);
    *out = id.value_or(*model_.settings.unknown);
    return out + 1;
  }

  const ScoredTokens& model_;
  Lattice<double> lattice_;
};

class Unigram : public PieceModel {
 public:
  Unigram(SharedTokens tokens, ScoredSettings settings) : model_(std::move(tokens), std::move(settings)) {}

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<UnigramEncoder>(model_, options);
  }

 private:
  ScoredTokens model_;
};

}  // namespace

std::unique_ptr<PieceModel> make_unigram(SharedTokens tokens, ScoredSettings settings) {
  return std::make_unique<Unigram>(std::move(tokens), std::move(settings));
}

}  // namespace lmprep
