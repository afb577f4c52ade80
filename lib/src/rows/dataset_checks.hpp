// Whole-dataset checks, parallel and in bounded memory.
#pragma once

#include "dataset/writer.hpp"
#include "rows/stored_dataset.hpp"
#include "run/job.hpp"

namespace lmprep {

/// An index in slices, with the token at which each starts according to the sizes alone.
class IndexWalk {
 public:
  using Visit =
      std::function<void(std::uint64_t first, std::uint64_t start, std::span<const std::uint32_t> sizes)>;

  /// Throws unless the sizes add up to the `.bin`.
  IndexWalk(Job& job, const DatasetReader& reader);

  /// In parallel.
  void for_each(const Visit& visit) const;
  /// What is wrong with the first offset that does not follow from the sizes.
  std::optional<Message> find_wrong_offset() const;
  /// Whether the stored offsets, whatever the sizes say, could be those of some sentences of this `.bin`.
  bool offsets_are_possible() const;
  /// Writes the index anew, with the offsets that follow from its sizes.
  void rewrite(const IndexWriter& writer) const;

 private:
  Job& job_;
  const DatasetReader& reader_;
  Slices slices_;
  std::vector<std::uint64_t> starts_;
};

/// Calls `visit` in parallel with pieces of the `.bin`. Throws for the first id that is not below `bound`.
void for_each_ids(Job& job, const StoredDataset& dataset, std::uint64_t bound,
                  const std::function<void(std::span<const std::uint32_t>)>& visit = {});

/// How many tokens have a value other than 0 in a column. Throws for the first value that it cannot have.
std::uint64_t count_set_tokens(Job& job, const DatasetReader& reader, Column column);

/// How many sentences there are, or documents in a flat file.
std::uint64_t count_sentences(Job& job, const DatasetReader& reader);

/// The documents that begin in a dataset with so many sentences. Nothing if its format has none.
std::optional<std::uint64_t> count_documents(const DatasetReader& reader, std::uint64_t sentences);

/// How the sentences of a dataset with an index end, leaving out the empty ones.
struct SentenceEnds {
  std::uint64_t marked = 0;    ///< In the id that was asked for.
  std::uint64_t unmarked = 0;  ///< All others, among them:
  std::uint64_t in_zero = 0;
  std::uint64_t in_two_zeros = 0;
};

SentenceEnds survey_sentence_ends(Job& job, const DatasetReader& reader, std::uint32_t mark);

/// Throws unless the files at `prefix` have the digests in `manifest`.
void check_digests(Job& job, const std::string& prefix, const Manifest& manifest);
/// The same for an open dataset that has a manifest: its index or its side files, and its data.
void check_index_digest(Job& job, const DatasetReader& reader);
/// With those of the columns.
void check_data_digest(Job& job, const DatasetReader& reader);

/// Throws unless the dataset's tags, if it records any, are as they were written, and for so many rows.
void check_tags(Job& job, const DatasetInfo& dataset, std::uint64_t rows);

/// Structure, ids and digests, or without a manifest the ends of the sentences. Throws for the first fault.
void check_dataset(Job& job, const StoredDataset& dataset);

}  // namespace lmprep
