// Unigram as Hugging Face has it: each piece by itself, with sums in double precision.
//
// The cache works on fragments of pieces, and a fragment's sums should start from that of all before it. That
// changes only how they are rounded. So a split that wins by more than any rounding holds anywhere. A closer
// one, such as a tie between `--` `-` and `-` `--`, is searched again from the true sum, and is not cached.
#include "base/utf8.hpp"
#include "tokenizer/models/byte_cuts.hpp"
#include "tokenizer/models/joins.hpp"
#include "tokenizer/models/lattice.hpp"

namespace lmprep {
namespace {

class UnigramEncoder : public PieceEncoder {
 public:
  UnigramEncoder(const ScoredTokens& model, const EncoderOptions& options)
      : model_(model), lattice_(model, options) {}

  void begin(const MarkedText& text, const PieceStarts& starts) override {
    text_ = text.bytes.data();
    starts_ = &starts;
    summed_bytes_ = 0;
    sum_ = 0;
  }

  std::uint32_t* encode(std::string_view fragment, std::uint32_t* out) override {
    // No sum exceeds that of the longest text. Each of two rival splits makes at most one addition a byte,
    // which errs by at most half an epsilon of the sum. This is twice their total, here and in any other
    // place.
    const double rounding = 4 * std::numeric_limits<double>::epsilon() * INT32_MAX * model_.largest_score;
    std::uint32_t* const end = search(fragment, 0, out);
    holds_anywhere_ = lattice_.margin() > rounding * static_cast<double>(fragment.size());
    if (holds_anywhere_) return end;
    const double sum = sum_before(static_cast<std::size_t>(fragment.data() - text_));
    return sum == 0 ? end : search(fragment, sum, out);
  }

  bool holds_anywhere() const override { return holds_anywhere_; }

 private:
  /// Goes on from the last call if that was for the same piece, so that no text is summed twice.
  double sum_before(std::size_t position) {
    if (const auto start = starts_->last_between(summed_bytes_, position)) {
      summed_bytes_ = *start;
      sum_ = 0;
    }
    const std::string_view skipped = without_removed({text_ + summed_bytes_, position - summed_bytes_});
    sum_ = lattice_.search(skipped, sum_, [](std::uint32_t, std::string_view) {});
    summed_bytes_ = position;
    return sum_;
  }

  std::uint32_t* search(std::string_view fragment, double sum, std::uint32_t* out) {
    std::string_view unknown;  // neighbours fuse
    lattice_.search(fragment, sum, [&](std::uint32_t id, std::string_view bytes) {
      if (id == kNoToken || id == model_.settings.unknown) {
        unknown = {bytes.data() - unknown.size(), unknown.size() + bytes.size()};
        return;
      }
      out = write_unknown(std::exchange(unknown, {}), out);
      *out++ = id;
    });
    return write_unknown(unknown, out);
  }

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
  bool holds_anywhere_ = true;
  const char* text_ = nullptr;
  const PieceStarts* starts_ = nullptr;
  /// The sum within its piece at this byte of the text.
  std::size_t summed_bytes_ = 0;
  double sum_ = 0;
};

class Unigram : public PieceModel {
 public:
  Unigram(SharedTokens tokens, ScoredSettings settings) : model_(std::move(tokens), std::move(settings)) {
    std::bitset<256> is_known_byte;
    for (unsigned byte = 0; byte < 0x80; ++byte)
      is_known_byte[byte] = is_never_unknown(std::string(1, static_cast<char>(byte)));
    byte_cuts_ =
        ByteCuts([&](unsigned left, unsigned right) { return is_known_byte[left] || is_known_byte[right]; });
    for (std::uint32_t id = 0; id < model_.tokens->id_limit(); ++id) {
      byte_cuts_.add(model_.tokens->token(id));
      joins_.add(model_.tokens->token(id));
    }
  }

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<UnigramEncoder>(model_, options);
  }

  void find_cuts(std::string_view piece, Buffer<std::uint32_t>& cuts,
                 const std::stop_token& stop) const override {
    joins_.find_cuts(piece, cuts, stop, [&](std::string_view left, std::string_view right) {
      return is_never_unknown(left) || is_never_unknown(right);
    });
  }

  const ByteCuts* byte_cuts() const override { return &byte_cuts_; }

 private:
  /// Unknown neighbours fuse, so a cut needs such a character on one side. The unknown token's own spelling
  /// counts as unknown too.
  bool is_never_unknown(std::string_view c) const {
    if (model_.tokens->id_of(c) == kNoToken) return false;
    const std::string_view unknown = model_.tokens->token(model_.settings.unknown.value_or(kNoToken));
    return !unknown.starts_with(c) && !unknown.ends_with(c);
  }

  ScoredTokens model_;
  ByteCuts byte_cuts_;
  Joins joins_;
};

}  // namespace

std::unique_ptr<PieceModel> make_unigram(SharedTokens tokens, ScoredSettings settings) {
  return std::make_unique<Unigram>(std::move(tokens), std::move(settings));
}

}  // namespace lmprep
