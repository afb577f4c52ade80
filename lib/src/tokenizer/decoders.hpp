// From tokens back to text.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/decoding/text_table.hpp"
#include "tokenizer/normalizers/text_normalizer.hpp"

namespace lmprep {

/// One step of decoding. It rewrites the spellings of a text's tokens, which are joined in the end.
struct TokenDecoder {
  enum class Scope {
    tokens,     ///< Rewrites each by itself.
    byte_runs,  ///< May do that too, but joins each run of byte tokens.
    fuses,      ///< Joins all into one, and does no more.
    mends,      ///< Changes only what is not UTF-8.
  };

  std::function<void(std::vector<std::string>& tokens)> rewrite;
  Scope scope = Scope::tokens;
  /// The ends of a text at which it may rewrite a token otherwise.
  TokenPlace special_ends = {};
};
using TokenDecoders = std::vector<TokenDecoder>;

/// These are the decoders of `tokenizer.json`.
TokenDecoders make_byte_level_decoders();
TokenDecoder make_byte_fallback_decoder();
TokenDecoder make_fusing_decoder();
TokenDecoder make_replacing_decoder(SharedNormalizer replacer);
TokenDecoder make_stripping_decoder(std::string stripped, std::size_t most_at_start, std::size_t most_at_end);
TokenDecoder make_metaspace_decoder(std::string mark, bool was_prepended);
TokenDecoder make_wordpiece_decoder(std::string prefix, bool cleans_up);
TokenDecoder make_suffix_decoder(std::string suffix);
/// For a file that names no decoder: a space between tokens.
TokenDecoder make_spacing_decoder();

/// What SentencePiece's decoding must know of a model.
struct SentencePieceDecoding {
  /// Tokens that give no text, in order.
  std::vector<std::string> controls;
  std::string unknown;
  std::string unknown_surface;
  bool has_byte_tokens = false;
  bool adds_mark = true;
  bool removes_extra_spaces = true;
};
TokenDecoder make_sentencepiece_decoder(SentencePieceDecoding model);

}  // namespace lmprep
