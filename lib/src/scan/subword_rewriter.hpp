#pragma once

#include <memory>
#include <optional>

#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// The first step of fairseq's two-step recipes, a chunk at a time: it turns each line into the
/// words that the second step would read. One per worker.
class SubwordRewriter {
 public:
  /// Special strings are ordinary text, whatever `options` says.
  SubwordRewriter(const LoadedTokenizer& tokenizer, EncoderOptions options);

  /// Replaces the whole lines in `buffer` from `begin` on. Returns the index of the first that a CR
  /// ended alone.
  std::optional<std::size_t> rewrite(Buffer<char>& buffer, std::size_t& begin);

 private:
  LoadedTokenizer::Family family_;
  std::unique_ptr<TextEncoder> encoder_;
  MarkedText lines_;
};

/// Whether the ids are already those of a fairseq dictionary, as in Hugging Face's RoBERTa and BART.
/// Many other tokenizers begin with fairseq's special symbols too, and may get a dictionary of their own.
bool has_dictionary_ids(const LoadedTokenizer& tokenizer, bool dictionary_is_supplied);

}  // namespace lmprep
