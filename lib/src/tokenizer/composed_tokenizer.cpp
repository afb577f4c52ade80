// A tokenizer made of a blueprint's parts.
#include <charconv>
#include <unordered_map>

#include "base/fork_safe_lock.hpp"
#include "tokenizer/blueprint.hpp"
#include "tokenizer/decoding/decoder_chain.hpp"
#include "tokenizer/piece_cache.hpp"
#include "tokenizer/token_breaks.hpp"

namespace lmprep {
namespace {

using TokenizerKind = LoadedTokenizer::Kind;

/// What is sought, and what it decodes to. SentencePiece's symbols are written in that form already.
std::string text_of_added(const AddedToken& token, const Blueprint& blueprint) {
  const bool changes = token.normalized && blueprint.traits.kind != TokenizerKind::sentencepiece;
  return changes ? normalize_text(blueprint.normalizers, token.content) : token.content;
}

/// Those that are sought before normalization, and those after it.
struct AddedTokenFinders {
  AddedTokenFinders(const Blueprint& blueprint, bool with_special) {
    std::vector<AddedToken> raw_tokens;
    std::vector<AddedToken> normalized_tokens;
    for (AddedToken token : blueprint.added_tokens) {
      if (token.special && !with_special) continue;
      token.content = text_of_added(token, blueprint);
      std::vector<AddedToken>& tokens = token.normalized ? normalized_tokens : raw_tokens;
      tokens.push_back(std::move(token));
    }
    raw = AddedTokenFinder(std::move(raw_tokens));
    normalized = AddedTokenFinder(std::move(normalized_tokens));
  }

  AddedTokenFinder raw;
  AddedTokenFinder normalized;
};

SplitterChain splitters_of(const Blueprint& blueprint) {
  SplitterChain chain(blueprint.splits);
  const bool is_cut_at_marks = std::ranges::any_of(blueprint.splits, [](const SplitStep& step) {
    return step.kind == SplitStep::Kind::metaspace && step.splits_at_mark;
  });
  const auto joined = blueprint.model->bytes_joined_to_mark();
  if (joined && !is_cut_at_marks) chain.add(make_mark_cutter(*joined));
  return chain;
}

/// Whether Metaspace's scheme `first` may mark other pieces than the first of the normalized text.
bool needs_first_chars(const Blueprint& blueprint) {
  const auto metaspace =
      std::ranges::find(blueprint.splits, SplitStep::Prepends::first, &SplitStep::prepends);
  if (metaspace == blueprint.splits.end() || blueprint.normalizers.empty()) return false;
  const bool may_cut_first_char = metaspace != blueprint.splits.begin() ||
                                  std::ranges::any_of(blueprint.added_tokens, &AddedToken::normalized);
  return may_cut_first_char ||
         std::ranges::any_of(blueprint.normalizers, &TextNormalizer::may_lose_first_char);
}

bool is_sized_unknown(std::uint32_t id) { return id > kMostTokens; }

/// SentencePiece gives one id for a run of unknown characters.
void fuse_sized_unknowns(EncodedTexts& encoded) {
  std::uint32_t all_bits = 0;
  for (const std::uint32_t id : encoded.ids) all_bits |= id;
  if (!is_sized_unknown(all_bits)) return;
  std::uint32_t read = 0;
  std::uint32_t written = 0;
  for (std::uint32_t& end : encoded.ends) {
    for (bool after_unknown = false; read < end; ++read) {
      const std::uint32_t id = encoded.ids[read];
      if (!after_unknown || !is_sized_unknown(id)) encoded.ids[written++] = id & kMostTokens;
      after_unknown = is_sized_unknown(id);
    }
    end = written;
  }
  encoded.ids.resize(written);
}

void spell_in_decimal(const EncodedTexts& encoded, Buffer<char>& out) {
  constexpr std::size_t kLongestNumber = 7;
  out.reserve(out.size() + (kLongestNumber + 1) * encoded.ids.size() + encoded.ends.size());
  char* end = out.end();
  for (std::size_t text = 0; text < encoded.ends.size(); ++text) {
    for (const std::uint32_t id : encoded.of(text)) {
      end = std::to_chars(end, end + kLongestNumber, id).ptr;
      *end++ = ' ';
    }
    if (!encoded.of(text).empty()) --end;
    *end++ = '\n';
  }
  out.resize(static_cast<std::size_t>(end - out.data()));
}

/// An unknown piece is spelled as it stands in the text, so the ids are followed through `normalized`.
void spell_as_pieces(const EncodedTexts& encoded, const TokenList& tokens, const MarkedText& normalized,
                     Buffer<char>& out) {
  const char* place = normalized.bytes.data();
  for (std::size_t text = 0; text < encoded.ends.size(); ++text) {
    bool after_unknown = false;
    for (const std::uint32_t& id : encoded.of(text)) {
      const bool is_unknown = is_sized_unknown(id);
      if (&id != encoded.of(text).data() && !(is_unknown && after_unknown)) out.push_back(' ');
      const std::string_view piece =
          is_unknown ? std::string_view(place, id >> kTokenIdBits) : tokens.token(id);
      out.append(piece);
      // A model with byte tokens has no unknown pieces, and then the place is not needed.
      place += *place == kMarkByte || byte_of_token(piece) ? 1 : piece.size();
      after_unknown = is_unknown;
    }
    out.push_back('\n');
    ++place;
  }
}

class ComposedTokenizer : public LoadedTokenizer {
 public:
  explicit ComposedTokenizer(Blueprint blueprint)
      : parts_(std::move(blueprint)),
        all_added_(parts_, true),
        ordinary_added_(parts_, false),
        splitters_(splitters_of(parts_)),
        needs_first_chars_(needs_first_chars(parts_)) {
    traits_ = parts_.traits;
    if (needs_first_chars_) traits_.note_correction("first mark");
    if (all_added_.raw.may_swallow_tokens() || all_added_.normalized.may_swallow_tokens())
      traits_.note_correction("swallowed tokens");
    traits_.size = std::max(traits_.size, parts_.tokens->id_limit());
    for (const AddedToken& token : parts_.added_tokens) {
      added_by_id_[token.id] = &token;
      traits_.size = std::max(traits_.size, token.id + 1);
    }
    is_special_.resize(traits_.size);
    for (const AddedToken& token : parts_.added_tokens) is_special_[token.id] = token.special;
    for (const auto* frame : {&traits_.frame_before, &traits_.frame_after}) {
      if (std::ranges::any_of(*frame, [&](std::uint32_t id) { return id >= traits_.size; }))
        throw Error(ErrorKind::data, "the post-processor adds an id that is not in the vocabulary");
    }
    decoders_.emplace(parts_.decoders, traits_.size,
                      [this](std::uint32_t id) { return token_to_decode(id); });
  }

  std::optional<std::uint32_t> id_of(std::string_view token) const override { return parts_.id_of(token); }

  const Blueprint* blueprint() const override { return &parts_; }

  std::string token_of(std::uint32_t id) const override {
    const AddedToken* added = added_token(id);
    return std::string(added != nullptr ? added->content : parts_.tokens->token(id));
  }

  bool is_special(std::uint32_t id) const override { return id < is_special_.size() && is_special_[id]; }

  std::unique_ptr<TextEncoder> make_encoder(const EncoderOptions& options) const override {
    return std::make_unique<Encoder>(*this, options);
  }

  void decode(std::span<const std::uint32_t> ids, std::string& out) const override {
    decoders_->append(ids, out);
  }

 private:
  class Encoder : public TextEncoder {
   public:
    Encoder(const ComposedTokenizer& tokenizer, const EncoderOptions& options)
        : tokenizer_(tokenizer),
          options_(options),
          added_(options.finds_special_tokens.value_or(tokenizer.traits_.finds_special_tokens)
                     ? tokenizer.all_added_
                     : tokenizer.ordinary_added_),
          cache_(*tokenizer.parts_.model, tokenizer.shared_table(options.cache_bytes), options) {}

    void encode(MarkedText& texts, EncodedTexts& out) override {
      find_ids(texts, out);
      if (tokenizer_.traits_.kind == Kind::sentencepiece) fuse_sized_unknowns(out);
    }

    void spell(MarkedText& texts, Buffer<char>& out) override {
      find_ids(texts, encoded_);
      if (tokenizer_.traits_.kind != Kind::sentencepiece) return spell_in_decimal(encoded_, out);
      spell_as_pieces(encoded_, *tokenizer_.parts_.tokens, texts, out);
    }

   private:
    /// Leaves in `texts` what the model saw.
    void find_ids(MarkedText& texts, EncodedTexts& out) {
      MarkedText& spare = pieces_.spare_text;
      if (added_.raw.cut_out(texts, spare, options_)) std::swap(texts, spare);
      FirstCharEnds& first_ends = pieces_.first_char_ends;
      normalize_texts(tokenizer_.parts_.normalizers, texts, spare, options_,
                      tokenizer_.needs_first_chars_ ? &first_ends : nullptr);
      if (added_.normalized.cut_out(texts, spare, options_, first_ends)) std::swap(texts, spare);
      if (options_.has_breaks) drop_breaks(texts);
      tokenizer_.splitters_.split(texts, pieces_, options_);
      cache_.encode(texts, pieces_.starts, out);
    }

    const ComposedTokenizer& tokenizer_;
    EncoderOptions options_;
    const AddedTokenFinders& added_;
    PieceCache cache_;
    Pieces pieces_;
    EncodedTexts encoded_;
  };

  const AddedToken* added_token(std::uint32_t id) const {
    const auto added = added_by_id_.find(id);
    return added != added_by_id_.end() ? added->second : nullptr;
  }

  std::optional<std::string> token_to_decode(std::uint32_t id) const {
    if (const AddedToken* added = added_token(id)) return text_of_added(*added, parts_);
    if (!parts_.tokens->has(id)) return std::nullopt;
    const std::string_view token = parts_.tokens->token(id);
    if (!parts_.decoders.empty() || traits_.kind == Kind::ranks) return std::string(token);
    std::string bytes;
    append_spelled_bytes(token, bytes);
    return bytes;
  }

  std::shared_ptr<SharedPieceTable> shared_table(std::size_t bytes) const {
    const auto lock = fork_safe_lock();
    std::shared_ptr<SharedPieceTable> table = table_.lock();
    if (!table) table = std::make_shared<SharedPieceTable>(bytes, PieceTable::width_for(traits_.size));
    table_ = table;
    return table;
  }

  Blueprint parts_;
  AddedTokenFinders all_added_;
  AddedTokenFinders ordinary_added_;
  SplitterChain splitters_;
  bool needs_first_chars_;
  std::unordered_map<std::uint32_t, const AddedToken*> added_by_id_;
  std::vector<bool> is_special_;
  std::optional<DecoderChain> decoders_;  ///< Made once the size is known.
  /// It lives as long as some encoder does.
  mutable std::weak_ptr<SharedPieceTable> table_;
};

}  // namespace

std::optional<std::uint32_t> Blueprint::id_of(std::string_view token) const {
  const auto added = std::ranges::find(added_tokens, token, &AddedToken::content);
  return added != added_tokens.end() ? added->id : tokens->find(token);
}

std::unique_ptr<LoadedTokenizer> compose_tokenizer(Blueprint blueprint) {
  return std::make_unique<ComposedTokenizer>(std::move(blueprint));
}

}  // namespace lmprep
