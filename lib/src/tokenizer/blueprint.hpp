// A tokenizer as its files describe it. Each kind of file is read into this, side files amend it, and
// compose_tokenizer() makes a tokenizer of it. A text goes through the parts in the order of the members.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/added_tokens.hpp"
#include "tokenizer/decoders.hpp"
#include "tokenizer/models/piece_model.hpp"
#include "tokenizer/normalizers/text_normalizer.hpp"
#include "tokenizer/splitters/piece_splitter.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

inline constexpr std::string_view kEndOfTextToken = "<|endoftext|>";
inline constexpr std::array<std::string_view, 4> kUsualBosTokens = {"<s>", "<bos>", "<|begin_of_text|>",
                                                                    "<|startoftext|>"};

struct Blueprint {
  /// Its size is worked out when it is composed.
  LoadedTokenizer::Traits traits;
  SharedTokens tokens;

  std::vector<AddedToken> added_tokens;
  Normalizers normalizers;
  std::vector<SplitStep> splits;
  std::unique_ptr<const PieceModel> model;
  /// If there are none, the kind's tokens are bytes.
  std::vector<TokenDecoder> decoders;

  /// What side files may overrule: a normalizer that is BERT's and no more, and a ByteLevel pre-tokenizer.
  std::optional<BertNormalization> bert_normalization;
  enum class ByteLevel { absent, alone, in_sequence } byte_level = ByteLevel::absent;
  /// The tokens that the side files give a role, such as `pad_token`.
  std::map<std::string, std::string> roles;

  std::optional<std::uint32_t> id_of(std::string_view token) const;
};

/// Throws, without a path, for a pattern that is not implemented and for parts that do not fit together.
std::unique_ptr<LoadedTokenizer> compose_tokenizer(Blueprint blueprint);

}  // namespace lmprep
