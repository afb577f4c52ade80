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

/// For a command that takes exactly one: its prefix, or those of its numbered shards. A trailing `.bin` or
/// `.idx` is dropped.
std::vector<std::string> find_one_dataset(const std::string& path);

/// Loads dictionaries and tokenizers, and keeps the last, which the next dataset most likely shares.
class DictionaryCache {
 public:
  std::shared_ptr<const Vocabulary> get(const std::string& path,
                                        const std::vector<std::string>& extra_specials);
  std::shared_ptr<const LoadedTokenizer> get_tokenizer(const std::string& path,
                                                       const TokenizerOptions& options = {});

 private:
  std::pair<std::string, std::vector<std::string>> key_;
  std::shared_ptr<const Vocabulary> last_;
  std::vector<std::string> tokenizer_key_;
  std::shared_ptr<const LoadedTokenizer> tokenizer_;
};

/// An open dataset, with the dictionary or the tokenizer that its ids refer to.
struct StoredDataset {
  StoredDataset(const std::string& prefix, const DictionaryChoice& choice, DictionaryCache& cache);

  const DatasetFacts& facts() const { return reader.facts(); }
  /// Even a stale one.
  const std::optional<Manifest>& manifest() const { return facts().manifest; }
  bool has_documents() const { return facts().family().has_documents(); }
  /// Loads the manifest's tokenizer, unless one was chosen, or it is no longer there as it was.
  void find_tokenizer(DictionaryCache& cache);
  /// The size of the dictionary or the tokenizer, if anything tells it.
  std::optional<std::uint64_t> symbols() const;
  /// Throws if the manifest shows that the dictionary is another. Of a chosen one, it only warns.
  void check_dictionary_digest(Job& job) const;

  std::string prefix;
  DatasetReader reader;
  bool alignments;
  bool dictionary_was_chosen;
  /// Where the dictionary is or should be, or where the tokenizer is. Empty for alignments.
  std::string dictionary_path;
  std::shared_ptr<const Vocabulary> vocabulary;  ///< Null if there is no such file.
  std::shared_ptr<const LoadedTokenizer> tokenizer;

 private:
  void open_dictionary(const DictionaryChoice& choice, DictionaryCache& cache);
  void open_chosen_tokenizer(const std::string& path, DictionaryCache& cache);
};

/// Warns if this is a flat file that counts as one document, because nothing names its delimiter.
void warn_of_unknown_delimiter(Job& job, const StoredDataset& dataset);

/// The error for `id`, which token `position` of the dataset holds.
Error id_out_of_range_error(const StoredDataset& dataset, std::uint64_t position, std::uint32_t id);

}  // namespace lmprep
