// Finding datasets on disk, and what belongs to them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataset/manifest.hpp"
#include "dataset/reader.hpp"
#include "lmprep/examine.hpp"
#include "run/job.hpp"
#include "tokenizer/tokenizer.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// The prefixes that `path` means: all in a directory, both of a pair, or one. Raw texts count if they
/// have a manifest, and so does a `.bin` that has lost its index. Throws if there is none.
std::vector<std::string> find_datasets(const std::string& path);

/// The stems in `directory` that have a manifest but no files.
std::vector<std::string> lost_datasets(const std::string& directory);

/// For a command that takes exactly one. A trailing `.bin` or `.idx` is dropped.
std::string find_dataset(const std::string& path);

/// Loads dictionaries, and keeps the last, which the next dataset most likely shares.
class DictionaryCache {
 public:
  std::shared_ptr<const Vocabulary> get(const std::string& path,
                                        const std::vector<std::string>& extra_specials);

 private:
  std::pair<std::string, std::vector<std::string>> key_;
  std::shared_ptr<const Vocabulary> last_;
};

struct StoredDataset {
  StoredDataset(const std::string& prefix, const DictionaryChoice& choice, DictionaryCache& cache);

  /// Throws if the manifest shows that the dictionary is another. Of a chosen one, it only warns.
  void check_dictionary_digest(Job& job) const;
  bool has_documents() const { return reader.shape().format.layout == Layout::megatron; }
  /// Null if there is none.
  const Manifest::TokenizerRecord* tokenizer_record() const;
  /// Loads the manifest's tokenizer, unless one was chosen, or it is no longer there as it was.
  void find_tokenizer();
  /// The size of the dictionary or the tokenizer, if anything tells it.
  std::optional<std::uint64_t> symbols() const;

  std::string prefix;
  DatasetReader reader;
  std::optional<Manifest> manifest;
  bool alignments;
  bool dictionary_was_chosen;
  std::string dictionary_path;                   ///< Where it is or should be. Empty for alignments.
  std::shared_ptr<const Vocabulary> vocabulary;  ///< Null if there is no such file.
  std::shared_ptr<const LoadedTokenizer>
      tokenizer;  ///< In Megatron's layout. `dictionary_path` is then its path.
};

/// The error for `id`, which token `position` of the dataset holds.
Error id_out_of_range_error(const StoredDataset& dataset, std::uint64_t position, std::uint32_t id);

}  // namespace lmprep
