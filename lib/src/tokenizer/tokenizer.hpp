// Subword tokenizers, loaded from local files.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/kernel.hpp"
#include "lmprep/error.hpp"
#include "text/marked_text.hpp"

namespace lmprep {

/// A tokenizer's file, read whole.
struct ModelFile {
  std::string path;
  std::string content;
};

/// The ids of several texts.
struct EncodedTexts {
  Buffer<std::uint32_t> ids;
  /// For each text, the number of ids before its end.
  Buffer<std::uint32_t> ends;

  std::span<const std::uint32_t> of(std::size_t text) const {
    return {ids.data() + (text == 0 ? 0 : ends[text - 1]), ids.data() + ends[text]};
  }
};

/// One worker's use of a tokenizer. Both calls may change `texts`. An Error's line is the number of
/// the text at fault, from 1.
class TextEncoder {
 public:
  virtual ~TextEncoder() = default;
  /// Replaces the content of `out`. The ids lack the tokenizer's frame.
  virtual void encode(MarkedText& texts, EncodedTexts& out) = 0;
  /// Appends a line for each text, as the first step of fairseq's recipes writes it: the ids of a BPE
  /// in decimal, or the pieces of a SentencePiece model.
  virtual void spell(MarkedText& texts, Buffer<char>& out) = 0;
};

struct EncoderOptions {
  Kernel kernel = Kernel::portable;
  std::size_t cache_bytes = 0;
  /// Whether `<|endoftext|>` in a text is that token, or thirteen characters like any others.
  bool finds_special_tokens = true;
  /// Obeyed within a long text too.
  std::stop_token stop = {};
  /// The most that one piece of text may take while it is encoded.
  std::uint64_t memory_bytes = UINT64_MAX;
};

/// Thread-safe. It must outlive its encoders.
class LoadedTokenizer {
 public:
  enum class Family { byte_level_bpe, sentencepiece };

  struct Traits {
    Family family = Family::byte_level_bpe;
    /// Every id is below this.
    std::uint32_t size = 0;
    /// What the post-processor puts around each text.
    std::vector<std::uint32_t> frame_before = {};
    std::vector<std::uint32_t> frame_after = {};
    /// The delimiter of documents, if the files name one.
    std::optional<std::uint32_t> end_of_document = {};
    /// Of the files' content. Tokenizers with equal digests give equal ids.
    std::uint64_t digest = 0;
    /// Where other readers of these files would give other ids. A job passes them on.
    std::vector<Message> warnings = {};
  };

  virtual ~LoadedTokenizer() = default;

  const Traits& traits() const { return traits_; }
  /// `token` is spelled as in the tokenizer's files.
  virtual std::optional<std::uint32_t> id_of(std::string_view token) const = 0;
  /// The reverse, for an id below the size. Unlike decode(), it shows special tokens of every family.
  virtual std::string token_of(std::uint32_t id) const = 0;
  virtual std::unique_ptr<TextEncoder> make_encoder(const EncoderOptions& options) const = 0;
  /// Appends the text of `ids`, all of which are below the size.
  virtual void decode(std::span<const std::uint32_t> ids, std::string& out) const = 0;

 protected:
  Traits traits_;
};

/// `path` is a `tokenizer.json`, a SentencePiece model, or a folder with one of these or with the two
/// files of GPT-2's. Throws for anything in them that is not implemented.
std::unique_ptr<LoadedTokenizer> load_tokenizer(const std::string& path);
std::unique_ptr<LoadedTokenizer> load_tokenizer(const std::string& vocabulary_path,
                                                const std::string& merges_path);

}  // namespace lmprep
