#include "jobs/tokenize/tokenizer_choice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/utf8.hpp"

namespace lmprep {
namespace {

/// The family that a --tokenizer-type stands for.
LoadedTokenizer::Family family_of_type(const std::string& type) {
  if (type == "GPT2BPETokenizer" || type == "HuggingFaceTokenizer")
    return LoadedTokenizer::Family::byte_level_bpe;
  require(
      type == "SentencePieceTokenizer" || type == "GPTSentencePieceTokenizer" || type == "Llama2Tokenizer",
      fmt::format(
          "lmprep does not implement --tokenizer-type {}; it has GPT2BPETokenizer, HuggingFaceTokenizer, "
          "SentencePieceTokenizer, GPTSentencePieceTokenizer and Llama2Tokenizer",
          type));
  return LoadedTokenizer::Family::sentencepiece;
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
  const auto family =
      o.tokenizer_type.empty() ? std::nullopt : std::optional(family_of_type(o.tokenizer_type));
  const bool from_pair = o.tokenizer_model.empty();
  require(o.vocab_file.empty() != from_pair && o.merge_file.empty() != from_pair,
          "pass either --tokenizer-model, or --vocab-file with --merge-file");
  auto tokenizer = from_pair ? load_tokenizer(o.vocab_file, o.merge_file) : load_tokenizer(o.tokenizer_model);
  require(!family || family == tokenizer->traits().family,
          fmt::format("the tokenizer's files are not those of a {}, which might give other ids; correct "
                      "--tokenizer-type, or leave it out",
                      o.tokenizer_type));
  std::ranges::for_each(tokenizer->traits().warnings, warn);
  warn_of_older_releases(o, warn);
  return tokenizer;
}

std::uint32_t choose_delimiter(const TokenizeOptions& o, const LoadedTokenizer& tokenizer) {
  const auto id = o.eod_token.empty() ? tokenizer.traits().end_of_document : tokenizer.id_of(o.eod_token);
  require(id.has_value(),
          o.eod_token.empty()
              ? "the tokenizer's files name no token that ends a document; pass --eod-token"
              : fmt::format("--eod-token {} is not in the tokenizer's vocabulary", excerpt(o.eod_token)));
  return *id;
}

}  // namespace lmprep
