#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/examine.hpp"
#include "run/job.hpp"
#include "store/stored_dataset.hpp"

namespace lmprep {

bool marks_trained_tokens(const DecodeOptions& options, const StoredDataset& shard);

/// Prints documents as JSON Lines, without what tokenize() put around their texts. Where it marks the trained
/// tokens, it leaves out nothing, since whether an EOS is trained on is what one looks for. It takes a
/// dataset's shards in turn, since a document of a flat file may go on in the next.
class DocumentPrinter {
 public:
  using Write = std::function<void(std::string_view)>;

  DocumentPrinter(Job& job, const DecodeOptions& options, const Write& write)
      : job_(job), options_(options), write_(write) {}

  /// Documents [begin, end) of a shard, which must have its tokenizer.
  void print(const StoredDataset& shard, std::uint64_t begin, std::uint64_t end);
  /// After the last shard.
  void finish();

 private:
  using Ids = std::span<const std::uint32_t>;

  void print_listed(const StoredDataset& shard, std::uint64_t begin, std::uint64_t end);
  void print_delimited(const StoredDataset& shard, std::uint64_t begin, std::uint64_t end);
  void print_open_document();
  void append_text(Ids ids);
  void append_marked_text(Ids ids, std::span<const std::uint8_t> mask);
  void end_line(std::string_view closing);

  Job& job_;
  const DecodeOptions& options_;
  const Write& write_;
  std::shared_ptr<const LoadedTokenizer> tokenizer_;
  /// Of a flat file: the ids of the last document so far, without its delimiter.
  std::optional<std::vector<std::uint32_t>> open_document_;
  std::string text_;
  std::string lines_;
};

}  // namespace lmprep
