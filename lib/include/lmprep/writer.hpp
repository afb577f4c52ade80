// Datasets from ids that come from elsewhere, such as another tokenizer.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lmprep/dataset.hpp"
#include "lmprep/dictionary.hpp"
#include "lmprep/job.hpp"
#include "lmprep/preprocess.hpp"

namespace lmprep {

struct WriterOptions {
  std::string prefix;  ///< Its folder is created.
  /// Bounds the ids, chooses their width as fairseq does, and is saved beside the dataset. Without it, the
  /// dictionary that is there already serves.
  std::optional<Dictionary> dictionary;
  /// Bounds the ids and chooses their width where there is no dictionary. 0 means 32 bits.
  std::uint64_t vocab_size = 0;
  /// Megatron's has no dictionary.
  Layout layout = Layout::mmap;
  bool overwrite = false;
  bool sync = false;
  /// For Megatron's format. It bounds the ids, and the manifest records it, so that decode() and
  /// Dataset::tokenizer() find it. If every document ends in its EOS, that is recorded as the delimiter.
  std::optional<Tokenizer> tokenizer = {};
};

/// Builds one dataset a sentence at a time, and publishes it as preprocess() does: nothing shows before
/// finish(), and nothing is left if that is never reached. One thread at a time may use it.
class Writer {
 public:
  explicit Writer(const WriterOptions& options, Monitor monitor = {});
  Writer(Writer&& other) noexcept;
  Writer& operator=(Writer&& other) noexcept;
  ~Writer();

  /// Stores the ids as they are, so include the `</s>`. If it throws, the dataset is abandoned: it would
  /// otherwise lack a sentence. In Megatron's format, the sentence is a document.
  void add(std::span<const std::int64_t> ids);
  /// With a loss mask: for each id, 1 if it is trained on and else 0. All sentences have one, or none has.
  void add(std::span<const std::int64_t> ids, std::span<const std::uint8_t> mask);
  /// Any number of sentences as one document. Only in Megatron's format.
  void add_document(std::span<const std::vector<std::int64_t>> sentences);
  void add_document(std::span<const std::vector<std::int64_t>> sentences,
                    std::span<const std::vector<std::uint8_t>> masks);
  /// Once, after the last add().
  DatasetReport finish();
  /// Removes what was written, unless it is finished.
  void abandon() noexcept;

 private:
  class Draft;

  std::unique_ptr<Draft> take_draft();

  std::unique_ptr<Draft> draft_;
};

}  // namespace lmprep
