// Subword tokenizers, loaded from local files.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/tokenizer.hpp"
#include "text/marked_text.hpp"
#include "tokenizer/encoding.hpp"

namespace lmprep {

/// A tokenizer's file, read whole.
struct ModelFile {
  std::string path;
  std::string content;
};

/// Throws for what is no regular file, too large, or a Git LFS pointer.
ModelFile read_model_file(const std::string& path);

struct Blueprint;

/// One worker's use of a tokenizer. Both calls may change `texts`. An Error's line is the number of
/// the text at fault, from 1.
class TextEncoder {
 public:
  virtual ~TextEncoder() = default;
  /// Replaces the content of `out`. The ids lack the tokenizer's frame.
  virtual void encode(MarkedText& texts, EncodedTexts& out) = 0;
  /// Appends a line for each text, as the first step of fairseq's recipes writes it: the pieces of a
  /// SentencePiece model, or any other's ids in decimal.
  virtual void spell(MarkedText& texts, Buffer<char>& out) = 0;
};

/// Thread-safe. It must outlive its encoders.
class LoadedTokenizer {
 public:
  enum class Kind {
    byte_level_bpe,
    sentencepiece,  ///< A `.model` file.
    ranks,          ///< A file of tiktoken's or tekken's.
    other,
  };

  struct Traits {
    Kind kind = Kind::byte_level_bpe;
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
    /// The BOS, whether the frame holds it or not.
    std::optional<std::uint32_t> begin_of_text = {};
    /// Whether the tokenizer's own library finds special tokens in a text, unless it is told otherwise.
    bool finds_special_tokens = true;
    /// The file or folder that was read. Empty for a vocabulary and merges that were named one by one.
    std::string path = {};
    /// Whether Hugging Face leaves a token's outer spaces out of its offsets, and so out of a chat's mask.
    bool trims_offsets = false;
    /// The digest that release 0.2 recorded, if it gave other ids for these files.
    std::optional<std::uint64_t> uncorrected_digest = {};
    /// Set if the files show that the model has other ids than these. They still decode, but
    /// require_settled_ids() throws this.
    std::optional<Message> conflict = {};

    /// Changes the digest, for a rule by which some text's ids differ from those of release 0.2.
    void note_correction(std::string_view rule);
    /// Whether a dataset whose manifest has this digest was made with these files.
    bool decodes(std::uint64_t recorded) const {
      return recorded == digest || recorded == uncorrected_digest;
    }
    void require_settled_ids() const;
  };

  virtual ~LoadedTokenizer() = default;

  const Traits& traits() const { return traits_; }
  /// `token` is spelled as in the tokenizer's files.
  virtual std::optional<std::uint32_t> id_of(std::string_view token) const = 0;
  /// The reverse, for an id below the size. Unlike decode(), it shows special tokens of every kind.
  virtual std::string token_of(std::uint32_t id) const = 0;
  virtual bool is_special(std::uint32_t id) const = 0;
  virtual std::unique_ptr<TextEncoder> make_encoder(const EncoderOptions& options) const = 0;
  /// Appends the text of `ids`, all of which are below the size.
  virtual void decode(std::span<const std::uint32_t> ids, std::string& out) const = 0;
  /// Null for one that a library runs.
  virtual const Blueprint* blueprint() const { return nullptr; }

 protected:
  Traits traits_;
};

/// What a folder means that holds a SentencePiece model and no tokenizer.json.
enum class SentencePieceFolder {
  as_transformers,
  as_its_file,  ///< For fairseq's subwords, which are those of spm_encode.
};

/// `name` is a tokenizer's file or folder, or else a model in Hugging Face's cache. Throws for anything
/// in the files that is not implemented. Of the options, `add_bos` and `special_strings` are left to the
/// caller, who has the two functions below for them.
std::unique_ptr<LoadedTokenizer> load_tokenizer(
    const std::string& name, const TokenizerOptions& options = {},
    SentencePieceFolder meaning = SentencePieceFolder::as_transformers);

/// `frame` with the BOS before it, unless it starts with that. Throws if the tokenizer has none.
std::vector<std::uint32_t> with_bos(std::vector<std::uint32_t> frame, const LoadedTokenizer& tokenizer);

/// Whether `frame` is a BOS, with which a text's `ids` begin anyway.
inline bool repeats_bos(std::span<const std::uint32_t> frame, std::span<const std::uint32_t> ids) {
  return frame.size() == 1 && !ids.empty() && ids[0] == frame[0];
}

/// For EncoderOptions.
inline std::optional<bool> finds_special_tokens(SpecialStrings strings) {
  if (strings == SpecialStrings::automatic) return std::nullopt;
  return strings == SpecialStrings::ids;
}

}  // namespace lmprep
