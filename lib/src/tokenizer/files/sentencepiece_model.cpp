// SentencePiece's `.model` file, a message of Protocol Buffers. The library's headers do not offer its
// settings, and its encoder is slow, so the few fields that decide ids are read here.
#include <cfloat>
#include <cmath>

#include "text/unicode.hpp"
#include "tokenizer/files/readers.hpp"

namespace lmprep {
namespace {

[[noreturn]] void refuse_as_no_model() {
  refuse_model("this is neither a tokenizer.json, a rank file nor a whole SentencePiece model");
}

/// Reads a message's fields one after another.
class ProtoFields {
 public:
  explicit ProtoFields(std::string_view message) : rest_(message) {}

  bool next() {
    if (rest_.empty()) return false;
    const std::uint64_t tag = take_varint();
    number_ = tag >> 3;
    integer_ = 0;
    bytes_ = {};
    switch (tag & 7) {
      case 0:
        integer_ = take_varint();
        return true;
      case 1:
        return take_bytes(8);
      case 2:
        return take_bytes(take_varint());
      case 5:
        return take_bytes(4);
      default:
        refuse_as_no_model();
    }
  }

  std::uint64_t number() const { return number_; }
  std::uint64_t integer() const { return integer_; }
  bool flag() const { return integer_ != 0; }
  std::string_view bytes() const { return bytes_; }

 private:
  std::uint64_t take_varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    refuse_as_no_model();
  }

  bool take_bytes(std::uint64_t size) {
    if (size > rest_.size()) refuse_as_no_model();
    bytes_ = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return true;
  }

  std::string_view rest_;
  std::uint64_t number_ = 0;
  std::uint64_t integer_ = 0;
  std::string_view bytes_;
};

struct ModelProto {
  enum class Algorithm : std::uint64_t { unigram = 1, bpe = 2 };
  enum class Type : std::uint64_t { normal = 1, unknown, control, user_defined, unused, byte };
  struct Piece {
    std::string_view text;
    float score = 0;
    Type type = Type::normal;
  };

  std::vector<Piece> pieces;
  Algorithm algorithm = Algorithm::unigram;
  bool falls_back_on_bytes = false;
  std::string_view unknown_surface = " \u2047 ";
  std::string_view bos = "<s>";
  std::string_view eos = "</s>";
  SentencePieceNormalization normalization;
  SentencePieceNormalization denormalization;
};

ModelProto::Piece read_proto_piece(ProtoFields fields) {
  ModelProto::Piece piece;
  while (fields.next()) {
    if (fields.number() == 1) piece.text = fields.bytes();
    if (fields.number() == 2 && fields.bytes().size() == sizeof(float))
      piece.score = load<float>(fields.bytes().data());
    if (fields.number() == 3) piece.type = ModelProto::Type{fields.integer()};
  }
  return piece;
}

void read_trainer_spec(ProtoFields fields, ModelProto& model) {
  while (fields.next()) {
    if (fields.number() == 3) model.algorithm = ModelProto::Algorithm{fields.integer()};
    if (fields.number() == 24) model.normalization.adds_mark_at_end = fields.flag();
    if (fields.number() == 35) model.falls_back_on_bytes = fields.flag();
    if (fields.number() == 44) model.unknown_surface = fields.bytes();
    if (fields.number() == 46 && !fields.bytes().empty()) model.bos = fields.bytes();
    if (fields.number() == 47 && !fields.bytes().empty()) model.eos = fields.bytes();
  }
}

void read_normalizer_spec(ProtoFields fields, SentencePieceNormalization& settings) {
  while (fields.next()) {
    if (fields.number() == 2) settings.char_map = fields.bytes();
    if (fields.number() == 3) settings.adds_mark = fields.flag();
    if (fields.number() == 4) settings.removes_extra_spaces = fields.flag();
    if (fields.number() == 5) settings.marks_spaces = fields.flag();
  }
}

ModelProto read_model_proto(ProtoFields fields) {
  ModelProto model;
  while (fields.next()) {
    const ProtoFields inner(fields.bytes());
    if (fields.number() == 1) model.pieces.push_back(read_proto_piece(inner));
    if (fields.number() == 2) read_trainer_spec(inner, model);
    if (fields.number() == 3) read_normalizer_spec(inner, model.normalization);
    if (fields.number() == 5) read_normalizer_spec(inner, model.denormalization);
  }
  if (std::ranges::count(model.pieces, ModelProto::Type::unknown, &ModelProto::Piece::type) != 1)
    refuse_as_no_model();
  if (model.pieces.size() >= kMostTokens) refuse_model("there are more pieces than the limit of 2,097,150");
  return model;
}

/// Whether lmprep's own parts give the library's ids for a model with this piece.
bool is_ordinary(const ModelProto::Piece& piece, const ModelProto& model) {
  using Type = ModelProto::Type;
  if (piece.text.empty() || !is_utf8(piece.text) || !std::isfinite(piece.score)) return false;
  const bool is_bpe = model.algorithm == ModelProto::Algorithm::bpe;
  switch (piece.type) {
    case Type::normal:
    case Type::user_defined:
      return !byte_of_token(piece.text);
    case Type::unknown:
    case Type::control:
      return !is_bpe || size_of_char(piece.text[0]) != piece.text.size();
    case Type::byte:
      return model.falls_back_on_bytes;
    case Type::unused:
      return !is_bpe;
  }
  return false;
}

ScoredSettings score_pieces(const ModelProto& model) {
  using Type = ModelProto::Type;
  constexpr float kUnknownPenalty = 10;
  float lowest = FLT_MAX;
  float highest = FLT_MIN;  // as in the library, where it is thus above 0
  for (const ModelProto::Piece& piece : model.pieces) {
    if (piece.type != Type::normal) continue;
    lowest = std::min(lowest, piece.score);
    highest = std::max(highest, piece.score);
  }
  ScoredSettings settings;
  settings.unknown_score = lowest - kUnknownPenalty;
  settings.falls_back_on_bytes = model.falls_back_on_bytes;
  for (const ModelProto::Piece& piece : model.pieces) {
    double score = piece.type == Type::normal ? piece.score : NAN;
    // This beats any other way through the symbol.
    if (piece.type == Type::user_defined) score = static_cast<float>(piece.text.size()) * highest - 0.1;
    if (piece.type == Type::unknown) settings.unknown = static_cast<std::uint32_t>(settings.scores.size());
    settings.scores.push_back(score);
  }
  return settings;
}

std::optional<Blueprint> blueprint_of(ModelProto model) {
  using Type = ModelProto::Type;
  const bool is_bpe = model.algorithm == ModelProto::Algorithm::bpe;
  if ((!is_bpe && model.algorithm != ModelProto::Algorithm::unigram) ||
      !model.denormalization.char_map.empty())
    return std::nullopt;
  Blueprint blueprint;
  SentencePieceDecoding decoding;
  const auto tokens = std::make_shared<TokenList>(model.pieces.size());
  for (const ModelProto::Piece& piece : model.pieces) {
    const std::uint32_t id = tokens->id_limit();
    if (!is_ordinary(piece, model) || !tokens->add(piece.text, id)) return std::nullopt;
    if (piece.type == Type::unknown) decoding.unknown = piece.text;
    if (piece.type == Type::control) {
      decoding.controls.emplace_back(piece.text);
      blueprint.added_tokens.push_back({.content = std::string(piece.text), .id = id, .special = true});
      if (piece.text == model.bos) blueprint.traits.begin_of_text = id;
      if (piece.text == model.eos) blueprint.traits.end_of_document = id;
    }
    if (piece.type == Type::user_defined) {
      model.normalization.kept.push_back(piece.text);
      // BPE never merges these with anything, so they are cut out.
      if (is_bpe)
        blueprint.added_tokens.push_back({.content = std::string(piece.text), .id = id, .normalized = true});
    }
  }
  const ByteFallback fallback(*tokens);
  for (unsigned byte = 0; byte < 256 && model.falls_back_on_bytes; ++byte) {
    if (fallback.id_of(static_cast<char>(byte)) == kNoToken) return std::nullopt;
  }

  blueprint.traits.kind = LoadedTokenizer::Kind::sentencepiece;
  blueprint.traits.finds_special_tokens = false;
  blueprint.tokens = tokens;
  blueprint.normalizers = {make_sentencepiece_normalizer(model.normalization)};
  blueprint.model =
      (is_bpe ? make_sentencepiece_bpe : make_sentencepiece_unigram)(tokens, score_pieces(model));
  std::ranges::sort(decoding.controls);
  decoding.unknown_surface = model.unknown_surface;
  decoding.has_byte_tokens = model.falls_back_on_bytes;
  decoding.adds_mark = model.normalization.adds_mark;
  decoding.removes_extra_spaces = model.normalization.removes_extra_spaces;
  blueprint.decoders = {make_sentencepiece_decoder(std::move(decoding))};
  return blueprint;
}

}  // namespace

std::optional<Blueprint> read_sentencepiece_model(const ModelFile& file) {
  return blaming_file(file.path, [&] { return blueprint_of(read_model_proto(ProtoFields(file.content))); });
}

}  // namespace lmprep
