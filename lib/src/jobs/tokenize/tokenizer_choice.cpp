#include "jobs/tokenize/tokenizer_choice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/utf8.hpp"
#include "dataset/format.hpp"

namespace lmprep {
namespace {

bool is_sentencepiece_type(const std::string& type) {
  return type == "SentencePieceTokenizer" || type == "GPTSentencePieceTokenizer" || type == "Llama2Tokenizer";
}

void check_tokenizer_type(const std::string& type) {
  require(type.empty() || type == "GPT2BPETokenizer" || type == "HuggingFaceTokenizer" ||
              is_sentencepiece_type(type),
          fmt::format("lmprep does not implement --tokenizer-type {}; it has GPT2BPETokenizer, "
                      "HuggingFaceTokenizer, SentencePieceTokenizer, GPTSentencePieceTokenizer and "
                      "Llama2Tokenizer, and needs none of them",
                      type));
}

bool fits_tokenizer_type(LoadedTokenizer::Kind kind, const std::string& type) {
  switch (kind) {
    case LoadedTokenizer::Kind::byte_level_bpe:
      return !is_sentencepiece_type(type);
    case LoadedTokenizer::Kind::sentencepiece:
      return is_sentencepiece_type(type);
    case LoadedTokenizer::Kind::other:
      return type == "HuggingFaceTokenizer";
    case LoadedTokenizer::Kind::ranks:
      break;
  }
  return false;
}

/// Megatron changed what two of its types mean. lmprep gives the bytes of the later releases.
void warn_of_older_releases(const TokenizeOptions& o, const Warn& warn) {
  if (o.tokenizer_type == "Llama2Tokenizer") {
    warn(
        {"Llama2Tokenizer adds no BOS, as in Megatron's releases since 0.15; up to 0.14, and with "
         "--legacy-tokenizer, it added one"});
  }
  if (o.tokenizer_type == "SentencePieceTokenizer") {
    warn(
        {"SentencePieceTokenizer has the model's own tokens and ends documents with its EOS, as in "
         "Megatron's releases since 0.15; up to 0.14, and with --legacy-tokenizer, it appended <CLS>, <SEP>, "
         "<EOD> and <MASK>, and ended them with <EOD>"});
  }
}

}  // namespace

std::unique_ptr<LoadedTokenizer> load_chosen_tokenizer(const TokenizeOptions& o, const Warn& warn) {
  check_tokenizer_type(o.tokenizer_type);
  const bool from_pair = o.tokenizer_model.empty();
  require(o.vocab_file.empty() != from_pair && o.merge_file.empty() != from_pair,
          "pass either --tokenizer-model, or --vocab-file with --merge-file");
  const TokenizerOptions loading{.tiktoken_pattern = o.tiktoken_pattern,
                                 .tiktoken_special_tokens = o.tiktoken_special_tokens,
                                 .merge_file = o.merge_file};
  auto tokenizer = load_tokenizer(from_pair ? o.vocab_file : o.tokenizer_model, loading);
  require(o.tokenizer_type.empty() || fits_tokenizer_type(tokenizer->traits().kind, o.tokenizer_type),
          fmt::format("the tokenizer's files are not those of a {}, which might give other ids; correct "
                      "--tokenizer-type, or leave it out",
                      o.tokenizer_type));
  tokenizer->traits().require_settled_ids();
  std::ranges::for_each(tokenizer->traits().warnings, warn);
  warn_of_older_releases(o, warn);
  return tokenizer;
}

std::uint32_t choose_delimiter(const TokenizeOptions& o, const LoadedTokenizer& tokenizer) {
  if (!o.eod_token.empty()) {
    const auto id = tokenizer.id_of(o.eod_token);
    require(id.has_value(),
            fmt::format("--eod-token {} is not in the tokenizer's vocabulary", excerpt(o.eod_token)));
    return *id;
  }
  // llm.c starts Llama 3's documents with the BOS.
  const std::optional<std::uint32_t> llama_bos = tokenizer.id_of("<|begin_of_text|>");
  if (llama_bos && format_of(o.format).delimiter_leads()) return *llama_bos;
  const LoadedTokenizer::Traits& traits = tokenizer.traits();
  require(traits.end_of_document.has_value(),
          traits.kind == LoadedTokenizer::Kind::ranks
              ? "a rank file names no token that ends a document; list the model's with "
                "--tiktoken-special-tokens, and choose one with --eod-token"
              : "the tokenizer's files name no token that ends a document; pass --eod-token, or learn it "
                "again with --special-tokens");
  return *traits.end_of_document;
}

}  // namespace lmprep
