// BPE by a list of merges, from bytes or from characters.
#include "tokenizer/models/byte_cuts.hpp"
#include "tokenizer/models/joins.hpp"
#include "tokenizer/models/merge_table.hpp"
#include "tokenizer/models/merger.hpp"

namespace lmprep {
namespace {

class ListedBpe : public PieceModel {
 public:
  ListedBpe(SharedTokens tokens, BpeSettings settings)
      : tokens_(std::move(tokens)),
        settings_(std::move(settings)),
        table_(settings_.merges, MergeTable::Repeats::last_counts),
        fallback_(*tokens_) {
    for (unsigned byte = 0; byte < 256; ++byte) {
      const std::string alone(1, static_cast<char>(byte));
      std::string spelling;
      append_spelling(alone, spelling);
      byte_ids_[byte] = tokens_->id_of(settings_.byte_level ? spelling : alone);
      const bool occurs = byte < 0xC0 || (byte >= 0xC2 && byte <= 0xF4);
      const bool falls_back = settings_.falls_back_on_bytes && fallback_.covers(alone);
      if (occurs && byte_ids_[byte] == kNoToken && !falls_back) covers_all_text_ = false;
    }
    can_cut_ = !has_affixes() && !merges_stand_ins();
    if (can_cut_ && covers_all_text_ && !settings_.ignores_merges) {
      // A byte-level BPE has a pattern that splits ASCII well.
      byte_cuts_.emplace(
          [&](unsigned left, unsigned right) { return !settings_.byte_level || (left | right) >= 0x80; });
    }
    if (can_cut_) find_joins();
    settings_.merges = {};
  }

  std::unique_ptr<PieceEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<Encoder>(*this, options);
  }

  // Symbols can meet across what is dropped, and unknown ones fuse, so there is no cut beside those.
  void find_cuts(std::string_view piece, Buffer<std::uint32_t>& cuts,
                 const std::stop_token& stop) const override {
    if (!can_cut_) return;
    joins_.find_cuts(piece, cuts, stop, [&](std::string_view left, std::string_view right) {
      if (covers_all_text_) return true;
      if (settings_.byte_level)
        return id_of_byte(left.back()) != kNoToken && id_of_byte(right.front()) != kNoToken;
      return tokens_->id_of(left) != kNoToken && tokens_->id_of(right) != kNoToken;
    });
  }

  std::optional<std::bitset<256>> bytes_joined_to_mark() const override {
    const bool drops_nothing = covers_all_text_ || settings_.unknown;
    const bool cuts = can_cut_ && drops_nothing && !settings_.byte_level && !settings_.ignores_merges &&
                      tokens_->find(kSpaceMark);
    return cuts ? std::optional(joins_.before_mark()) : std::nullopt;
  }

  const ByteCuts* byte_cuts() const override { return byte_cuts_ ? &*byte_cuts_ : nullptr; }

  // An unknown token waits for the next known symbol. As in Hugging Face, byte tokens overtake it.
  template <class Add>
  void spell(std::string_view piece, Add add) const {
    if (settings_.byte_level && covers_all_text_ && !settings_.falls_back_on_bytes) {
      for (std::size_t at = 0; at < piece.size(); ++at) add(id_of_byte(piece[at]), at);
      return;
    }
    bool unknown_waits = false;
    for (std::size_t at = 0; at < piece.size();) {
      const std::size_t size = settings_.byte_level ? 1 : size_of_char(piece[at]);
      const std::string_view symbol(&piece[at], size);
      const std::uint32_t id = id_of_symbol(symbol, at == 0, at + size == piece.size());
      if (id != kNoToken) {
        if (std::exchange(unknown_waits, false)) add(*settings_.unknown, at);
        add(id, at);
      } else if (settings_.falls_back_on_bytes && fallback_.covers(symbol)) {
        for (const char byte : symbol) add(fallback_.id_of(byte), at);
      } else if (settings_.unknown) {
        if (unknown_waits && !settings_.fuses_unknown) add(*settings_.unknown, at);
        unknown_waits = true;
      }
      at += size;
    }
    if (unknown_waits) add(*settings_.unknown, piece.size());
  }

  static std::uint32_t* write(std::uint32_t id, std::string_view /*bytes*/, std::uint32_t* out) {
    *out = id;
    return out + 1;
  }

  const MergeTable& rules() const { return table_; }

 private:
  class Encoder : public BpeEncoder<ListedBpe> {
   public:
    Encoder(const ListedBpe& bpe, const EncoderOptions& options) : BpeEncoder(bpe, options), bpe_(bpe) {}

    std::uint32_t whole_token(std::string_view piece) override {
      if (!bpe_.settings_.ignores_merges || piece.size() > bpe_.tokens_->longest()) return kNoToken;
      if (!bpe_.settings_.byte_level) return bpe_.tokens_->id_of(piece);
      spelling_.clear();
      append_spelling(piece, spelling_);
      return bpe_.tokens_->id_of(spelling_);
    }

   private:
    const ListedBpe& bpe_;
    std::string spelling_;
  };

  std::uint32_t id_of_symbol(std::string_view symbol, bool is_first, bool is_last) const {
    if (!has_affixes()) return symbol.size() == 1 ? id_of_byte(symbol[0]) : tokens_->id_of(symbol);
    std::string spelling = is_first ? "" : settings_.prefix;
    spelling += symbol;
    if (is_last) spelling += settings_.suffix;
    return tokens_->id_of(spelling);
  }

  bool has_affixes() const { return !settings_.prefix.empty() || !settings_.suffix.empty(); }
  std::uint32_t id_of_byte(char byte) const { return byte_ids_[static_cast<unsigned char>(byte)]; }

  /// Whether a merge takes a token that stands for other text than its own.
  bool merges_stand_ins() const {
    if (!settings_.unknown && !settings_.falls_back_on_bytes) return false;
    const auto stands_in = [&](std::uint32_t id) {
      return id == settings_.unknown || (settings_.falls_back_on_bytes && byte_of_token(tokens_->token(id)));
    };
    return std::ranges::any_of(settings_.merges, [&](const Merge& merge) {
      return stands_in(merge.left) || stands_in(merge.right);
    });
  }

  void find_joins() {
    std::vector<bool> is_result(tokens_->id_limit());
    for (const Merge& merge : settings_.merges) is_result[merge.result] = true;
    std::string bytes;
    for (std::uint32_t id = 0; id < is_result.size(); ++id) {
      if (!is_result[id]) continue;
      std::string_view token = tokens_->token(id);
      if (settings_.byte_level) {
        bytes.clear();
        append_spelled_bytes(token, bytes);
        bytes.append(4, '\0');
        token = {bytes.data(), bytes.size() - 4};
      }
      joins_.add(token);
      if (byte_cuts_) byte_cuts_->add(token);
    }
  }

  SharedTokens tokens_;
  BpeSettings settings_;
  MergeTable table_;
  ByteFallback fallback_;
  std::array<std::uint32_t, 256> byte_ids_{};
  /// No text has an unknown character.
  bool covers_all_text_ = true;
  bool can_cut_ = false;
  Joins joins_;
  std::optional<ByteCuts> byte_cuts_;
};

}  // namespace

std::unique_ptr<PieceModel> make_listed_bpe(SharedTokens tokens, BpeSettings settings) {
  return std::make_unique<ListedBpe>(std::move(tokens), std::move(settings));
}

}  // namespace lmprep
