#include "tokenizer/files/tokenizer_classes.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace lmprep {
namespace {

using Pipeline = TokenizerClass::Pipeline;
using Framing = TokenizerClass::Framing;

constexpr std::string_view kGpt2Defaults = "<|endoftext|> <|endoftext|> <|endoftext|> - - - -";
constexpr std::string_view kRobertaDefaults = "<s> </s> <unk> </s> <pad> <s> <mask>";

constexpr std::array<TokenizerClass, 14> kTokenizerClasses = {{
    {"GPT2 CodeGen", "gpt2 gpt_neo gptj gpt_bigcode opt starcoder2 codegen phi dbrx", kGpt2Defaults,
     Pipeline::gpt2},
    {"GPTNeoX", "gpt_neox", kGpt2Defaults, Pipeline::none, Framing::follows_keys},
    {"Whisper", "whisper", kGpt2Defaults},
    {"Qwen2", "qwen2 qwen2_moe qwen3 qwen3_moe qwen3_next",
     "- <|endoftext|> <|endoftext|> - <|endoftext|> - -", Pipeline::qwen2},
    {"Roberta Bart Longformer LED Mvp",
     "roberta bart longformer led mvp data2vec-text ibert roberta-prelayernorm", kRobertaDefaults,
     Pipeline::roberta},
    {"XLMRoberta", "xlm-roberta xlm-roberta-xl", kRobertaDefaults},
    {"Bert DistilBert Electra MobileBert",
     "bert distilbert electra mobilebert ernie megatron-bert nezha qdqbert",
     "- - [UNK] [SEP] [PAD] [CLS] [MASK]", Pipeline::bert},
    {"MPNet", "mpnet", "<s> </s> [UNK] </s> <pad> <s> <mask>", Pipeline::bert},
    {"T5", "t5 mt5", "- </s> <unk> - <pad> - -"},
    {"Bloom", "bloom", "<s> </s> <unk> - <pad> - -"},
    {"Llama", "", "<s> </s> <unk> - - - -", Pipeline::none, Framing::adds_bos_by_default},
    {"CodeLlama", "", "<s> </s> <unk> - - - -", Pipeline::none, Framing::adds_bos_by_default},
    {"Gemma", "gemma gemma2", "<bos> <eos> <unk> - <pad> - -", Pipeline::none, Framing::adds_bos_by_default},
    {"Cohere", "cohere", "<BOS_TOKEN> <|END_OF_TURN_TOKEN|> - - - - -", Pipeline::none,
     Framing::adds_bos_by_default},
}};

const TokenizerClass* find_class_by(std::string_view TokenizerClass::*list, std::string_view word) {
  const auto* found = std::ranges::find_if(kTokenizerClasses, [&](const TokenizerClass& known) {
    return !word.empty() && std::ranges::count(split_at(known.*list, ' '), word) != 0;
  });
  return found != kTokenizerClasses.end() ? found : nullptr;
}

std::string_view without_class_suffixes(std::string_view name) {
  for (const std::string_view suffix : {"Fast", "Tokenizer"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return name;
}

}  // namespace

const TokenizerClass* tokenizer_class_named(std::string_view name) {
  return find_class_by(&TokenizerClass::names, without_class_suffixes(name));
}

const TokenizerClass* tokenizer_class_for(std::string_view model_type) {
  return find_class_by(&TokenizerClass::model_types, model_type);
}

bool renumbers_sentencepiece_model(std::string_view class_or_model_type) {
  constexpr std::string_view kNames =
      "XLMRoberta xlm-roberta xlm-roberta-xl T5 t5 mt5 umt5 Albert albert Camembert camembert DebertaV2 "
      "deberta-v2 MBart MBart50 mbart Nllb m2m_100 M2M100 Pegasus pegasus XGLM xglm XLNet xlnet BigBird "
      "big_bird";
  return std::ranges::count(split_at(kNames, ' '), without_class_suffixes(class_or_model_type)) != 0;
}

bool is_generic_tokenizer_class(std::string_view name) {
  return name.starts_with("PreTrainedTokenizer") || name == "TokenizersBackend";
}

}  // namespace lmprep
