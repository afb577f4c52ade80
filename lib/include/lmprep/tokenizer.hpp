// Texts to subword ids and back, with the tokenizers that tokenize() reads.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/error.hpp"

namespace lmprep {

/// What the spelling of a special token, such as `<|endoftext|>`, means within a text.
enum class SpecialStrings {
  automatic,  ///< What it means to the tokenizer's own library, and to the output format.
  ids,        ///< That token.
  text,       ///< Characters like any others.
};

/// The members have the names and meanings of tokenize's flags.
struct TokenizerOptions {
  bool add_bos = false;
  SpecialStrings special_strings = SpecialStrings::automatic;
  std::string tiktoken_pattern = {};
  std::vector<std::string> tiktoken_special_tokens = {};
  /// If set, the tokenizer's name is that of a vocabulary like GPT-2's.
  std::string merge_file = {};
};

void describe(class OptionList& list, TokenizerOptions& options);

/// How Tokenizer::encode_batch() works.
struct BatchEncoding {
  bool add_special_tokens = true;
  /// The most threads. 0 means one for each CPU that the process may use.
  int workers = 0;
  std::stop_token stop = {};
};

/// How Tokenizer::decode_batch() works.
struct BatchDecoding {
  bool skip_special_tokens = false;
  int workers = 0;  ///< As in BatchEncoding.
};

/// The ids of several texts, side by side. Copies are cheap and share the ids.
class EncodedBatch {
 public:
  std::size_t size() const { return offsets_.size() - 1; }
  std::span<const std::uint32_t> operator[](std::size_t text) const {
    return ids_.subspan(offsets_[text], offsets_[text + 1] - offsets_[text]);
  }

  std::span<const std::uint32_t> ids() const { return ids_; }
  /// Where each text starts in ids(), and then the total.
  std::span<const std::uint64_t> offsets() const { return offsets_; }

 private:
  friend class Tokenizer;

  EncodedBatch() = default;

  std::shared_ptr<const void> memory_;
  std::span<const std::uint32_t> ids_;
  std::span<const std::uint64_t> offsets_;
};

/// Any number of threads may use it, and so may a forked process. Copies are cheap, and share the vocabulary
/// and the cache of pieces.
class Tokenizer {
 public:
  /// `name` is a tokenizer's file or folder, or else a model in Hugging Face's cache. Nothing is downloaded.
  explicit Tokenizer(const std::string& name, const TokenizerOptions& options = {});

  /// `text` must be UTF-8. The special tokens are the BOS and EOS that tokenize() puts around a text.
  std::vector<std::uint32_t> encode(std::string_view text, bool add_special_tokens = true) const;
  /// Runs on threads of its own, which have ended when it returns.
  EncodedBatch encode_batch(std::span<const std::string_view> texts, const BatchEncoding& how = {}) const;
  EncodedBatch encode_batch(std::span<const std::string> texts, const BatchEncoding& how = {}) const;

  /// Bytes that are not UTF-8, as of a character cut in two, become U+FFFD. Throws for an id out of range.
  std::string decode(std::span<const std::uint32_t> ids, bool skip_special_tokens = false) const;
  /// The same for each row, on threads as in encode_batch().
  std::vector<std::string> decode_batch(std::span<const std::span<const std::uint32_t>> rows,
                                        const BatchDecoding& how = {}) const;

  /// Every id is below this.
  std::uint32_t size() const;
  /// `token` is spelled as in the tokenizer's files. A rank file's tokens are bytes.
  std::optional<std::uint32_t> find(std::string_view token) const;
  std::string token(std::uint32_t id) const;
  bool is_special(std::uint32_t id) const;
  /// If the files name them, whether encode() adds them or not.
  std::optional<std::uint32_t> bos() const;
  std::optional<std::uint32_t> eos() const;

  /// The file or folder that was read. With options(), it opens this tokenizer again from anywhere.
  const std::string& path() const;
  const TokenizerOptions& options() const;
  /// Of the files, as manifests record it.
  std::uint64_t digest() const;
  /// Whether a manifest with this digest means these files. An earlier release may have recorded another.
  bool decodes(std::uint64_t digest) const;
  /// Where other readers of the files would give other ids.
  const std::vector<Message>& warnings() const;

 private:
  class Core;
  std::shared_ptr<const Core> core_;
};

}  // namespace lmprep
