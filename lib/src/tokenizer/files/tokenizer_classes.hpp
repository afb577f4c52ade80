// What the tokenizer classes of transformers know that a folder's files do not say.
#pragma once

#include <array>
#include <string_view>

namespace lmprep {

/// In the order in which transformers adds those that are missing.
inline constexpr std::array<std::string_view, 7> kTokenRoles = {
    "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"};

struct TokenizerClass {
  /// What it makes of a bare vocabulary.
  enum class Pipeline { none, gpt2, roberta, qwen2, bert };
  /// What transformers 4 does with `add_bos_token` and `add_eos_token` beside a tokenizer.json.
  enum class Framing { ignores_keys, follows_keys, adds_bos_by_default };

  /// Without `Tokenizer` and `Fast`. Each list has spaces between its words.
  std::string_view names;
  std::string_view model_types;
  /// By kTokenRoles, with `-` for none.
  std::string_view default_tokens;
  Pipeline pipeline = Pipeline::none;
  Framing framing = Framing::ignores_keys;
};

/// Null if it is not known.
const TokenizerClass* tokenizer_class_named(std::string_view name);
const TokenizerClass* tokenizer_class_for(std::string_view model_type);

/// Whether transformers gives a SentencePiece model's pieces other ids, or always puts some around a text.
bool renumbers_sentencepiece_model(std::string_view class_or_model_type);

/// Whether the class of this name only wraps a tokenizer.json.
bool is_generic_tokenizer_class(std::string_view name);

}  // namespace lmprep
