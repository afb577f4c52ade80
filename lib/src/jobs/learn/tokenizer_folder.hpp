// The two files of a byte-level BPE that Hugging Face's AutoTokenizer loads.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/require.hpp"
#include "jobs/learn/symbols.hpp"
#include "tokenizer/added_tokens.hpp"

namespace lmprep {

/// All of a tokenizer that is not learned.
struct TokenizerOutline {
  /// These three are JSON, as in `tokenizer.json`.
  std::string normalizer;
  std::string pre_tokenizer;
  std::string post_processor;
  /// Their ids are 0, 1, 2 and so on.
  std::vector<AddedToken> special_tokens;
  /// Such as `eos_token`, with the content of the special token that has it.
  std::map<std::string, std::string> roles;
  /// Of the tokenizer that it was taken from.
  std::uint64_t digest = 0;
};

/// That of the tokenizer which `like` names, with `special_tokens` after its own. If `like` is empty, GPT-2's
/// pattern and nothing else.
TokenizerOutline outline_tokenizer(const std::string& like, const std::vector<std::string>& special_tokens,
                                   const Warn& warn);

std::string write_tokenizer_json(const TokenizerOutline& outline, const Symbols& symbols,
                                 std::span<const SymbolPair> merges);
std::string write_tokenizer_config(const TokenizerOutline& outline);

}  // namespace lmprep
