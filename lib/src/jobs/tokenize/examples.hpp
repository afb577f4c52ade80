// Fine-tuning data. Each record is one *example*: a document whose loss mask says which ids are trained on.
// A prompt and its completion are joined here, and a chat is joined by the caller's renderer.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/require.hpp"
#include "lmprep/chats.hpp"
#include "lmprep/tokenize.hpp"
#include "scan/document_encoder.hpp"

namespace lmprep {

/// What examples need beside the rules of documents. Of those, the frame and the holding out apply, and a
/// delimiter ends only an example that does not end in it anyway.
struct ExampleRules {
  /// Null for prompts and completions.
  std::shared_ptr<ChatRenderer> renderer;
  std::string template_digest = {};
  bool finds_special_tokens = true;
  /// The EOS as it is appended to a completion. Empty if the tokenizer would not find it in a text.
  std::string end_text = {};
  /// The spellings of the BOS and the EOS, if the tokenizer's own library takes them for ordinary text.
  /// At the two ends of an example, they can only mean the tokens.
  std::string spelled_bos = {};
  std::string spelled_eos = {};
  /// The EOS, if the format's readers find documents by it.
  std::optional<std::uint32_t> only_at_end = {};
  /// Whether the tokens that a chat's messages spell stay text.
  bool keeps_literals = false;
};

/// Of the rows that are probably not what was meant. All workers add to it.
struct WarningCounts {
  std::atomic<std::uint64_t> untrained = 0;
  /// Only plain documents, for which the ids of the tokenizer's own library are the default.
  std::atomic<std::uint64_t> doubled_start = 0;
  std::atomic<std::uint64_t> misdelimited = 0;
};

bool makes_examples(const TokenizeOptions& options);
/// The keys that are read. That of the completion, or of the messages, is the first.
std::vector<std::string> example_keys(const TokenizeOptions& options);
void check_example_options(const TokenizeOptions& options);

/// Every format gets the same ids, whatever its own tool does with documents.
DocumentRules example_document_rules(const TokenizeOptions& options, const LoadedTokenizer& tokenizer);
/// Also begins the renderer.
ExampleRules plan_examples(const TokenizeOptions& options, const LoadedTokenizer& tokenizer);

void warn_of_examples(const ExampleRules& rules, const WarningCounts& counts, const std::string& input,
                      const Warn& warn);
/// A few texts may spell the BOS by chance, as HTML does `<s>`. If most do, it was put there, and this
/// throws.
void check_doubled_starts(const WarningCounts& counts, std::uint64_t documents, const std::string& input,
                          const Warn& warn);

}  // namespace lmprep
