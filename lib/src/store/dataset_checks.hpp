// Whole-dataset checks and copies, parallel and in bounded memory.
#pragma once

#include "dataset/writer.hpp"
#include "run/job.hpp"
#include "store/stored_dataset.hpp"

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
  /// Writes the index anew, as part of a dataset in which it begins at sentence `first`, at token
  /// `start` and at `first_document`.
  void rewrite(const IndexWriter& writer, std::uint64_t first = 0, std::uint64_t start = 0,
               std::uint64_t first_document = 0) const;

 private:
  Job& job_;
  const DatasetReader& reader_;
  Slices slices_;
  std::vector<std::uint64_t> starts_;
};

/// Calls `visit` in parallel with pieces of the `.bin`. Throws for the first id that is not below `bound`.
void for_each_ids(Job& job, const StoredDataset& dataset, std::uint64_t bound,
                  const std::function<void(std::span<const std::uint32_t>)>& visit = {});

/// Throws unless the files at `prefix` have the digests in `manifest`.
void check_digests(Job& job, const std::string& prefix, const Manifest& manifest);

/// Structure, ids and digests. Throws for the first fault.
void check_dataset(Job& job, const StoredDataset& dataset);

}  // namespace lmprep
