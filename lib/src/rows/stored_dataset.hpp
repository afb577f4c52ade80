// One shard of a dataset, with what its ids mean.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dataset/manifest.hpp"
#include "dataset/reader.hpp"
#include "dataset/recorded_tokenizer.hpp"
#include "lmprep/examine.hpp"
#include "run/job.hpp"
#include "tokenizer/tokenizer.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// Loads dictionaries and tokenizers, and keeps the last, which the next dataset most likely shares.
class DictionaryCache {
 public:
  std::shared_ptr<const Vocabulary> get(const std::string& path,
                                        const std::vector<std::string>& extra_specials);
  std::shared_ptr<const LoadedTokenizer> get_tokenizer(const std::string& path,
                                                       const TokenizerOptions& options = {});
  /// The one that the dataset's manifest records, which it must do.
  const FoundTokenizer& get_recorded_tokenizer(const DatasetInfo& dataset);
  /// Throws if `chosen` is not that one, and warns if nothing can tell.
  void check_chosen_tokenizer(Job& job, const FoundTokenizer& chosen, const DatasetInfo& dataset);

 private:
  std::pair<std::string, std::vector<std::string>> key_;
  std::shared_ptr<const Vocabulary> last_;
  std::vector<std::string> tokenizer_key_;
  std::shared_ptr<const LoadedTokenizer> tokenizer_;
  std::optional<std::uint64_t> recorded_digest_;
  FoundTokenizer recorded_;
  /// The digests of the recorded tokenizers that the chosen one has been checked against.
  std::set<std::uint64_t> checked_digests_;
};

/// An open dataset, with the dictionary or the tokenizer that its ids refer to.
struct StoredDataset {
  StoredDataset(DatasetFiles files, const DictionaryChoice& choice, DictionaryCache& cache);
  StoredDataset(const std::string& prefix, const DictionaryChoice& choice, DictionaryCache& cache)
      : StoredDataset(DatasetFiles::open(prefix), choice, cache) {}

  const DatasetInfo& info() const { return reader.info(); }
  /// Even a stale one.
  const std::optional<Manifest>& manifest() const { return info().manifest; }
  bool has_documents() const { return info().format().has_documents(); }
  /// Loads the manifest's tokenizer, unless it is no longer there as it was. If one was chosen instead, this
  /// throws if the manifest shows that to be another.
  void find_tokenizer(Job& job, DictionaryCache& cache);
  /// The size of the dictionary or the tokenizer, if anything tells it.
  std::optional<std::uint64_t> symbols() const;
  /// Throws if the manifest shows that the dictionary is another.
  void check_dictionary_digest() const;

  std::string prefix;
  DatasetReader reader;
  bool alignments;
  bool dictionary_was_chosen;
  /// Where the dictionary is or should be, or where the tokenizer is. Empty for alignments.
  std::string dictionary_path;
  std::shared_ptr<const Vocabulary> vocabulary;  ///< Null if there is no such file.
  std::shared_ptr<const LoadedTokenizer> tokenizer;

 private:
  bool extends_own_dictionary() const;
  void open_dictionary(const DictionaryChoice& choice, DictionaryCache& cache);
  void open_chosen_tokenizer(const std::string& path, DictionaryCache& cache);
};

/// For a chosen tokenizer that has other files than the recorded one, which is not there to be compared.
void warn_of_unchecked_tokenizer(Job& job, const std::string& chosen);

/// Warns if this is a flat file that counts as one document, because nothing names its delimiter.
void warn_of_unknown_delimiter(Job& job, const StoredDataset& dataset);

/// The error for `id`, which token `position` of the dataset holds.
Error id_out_of_range_error(const StoredDataset& dataset, std::uint64_t position, std::uint32_t id);

}  // namespace lmprep
