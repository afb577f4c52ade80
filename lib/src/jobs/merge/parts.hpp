#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dataset/compatibility/check.hpp"
#include "output/output_plan.hpp"
#include "rows/stored_dataset.hpp"

namespace lmprep {

/// The inputs of a merge, verified and found compatible. They are opened one at a time, since there
/// may be thousands.
class MergeParts {
 public:
  /// Throws for a damaged part, for one that is not compatible, and for one that `output` holds already.
  MergeParts(Job& job, const std::vector<std::string>& paths, const std::string& output);

  const std::vector<EncodedPart>& all() const { return files_; }
  const Columns& columns() const { return columns_; }
  const std::vector<std::string>& kept_keys() const { return kept_keys_; }
  /// Throws if another run has published over a part since it was verified.
  void check_not_replaced() const;
  bool include(const std::string& prefix) const;
  Storage storage() const { return storage_; }
  bool are_alignments() const { return alignments_; }
  /// Null if no part has its dictionary.
  const Vocabulary* vocabulary() const { return vocabulary_.get(); }
  /// By prefix, for the parts whose manifests have one.
  const std::map<std::string, Digest>& dictionary_digests() const { return dictionary_digests_; }
  /// All of the result's manifest but its files, their counts and its dictionary.
  const Manifest& manifest() const { return merged_; }

 private:
  struct Part {
    std::string prefix;
    decltype(os::Status::identity) identity;  ///< Of the `.bin`.
  };

  void admit(Job& job, const StoredDataset& part);
  void record(const StoredDataset& part);
  void refuse_merging_again(Job& job, const std::string& output) const;

  CompatibilityCheck compatibility_;
  std::vector<Part> parts_;
  std::vector<EncodedPart> files_;
  Columns columns_;
  std::vector<std::string> kept_keys_;
  std::vector<std::uint64_t> keys_;  ///< For each part, as Manifest::parts has them.
  Storage storage_;
  bool alignments_ = false;
  std::shared_ptr<const Vocabulary> vocabulary_;
  std::map<std::string, Digest> dictionary_digests_;
  Manifest merged_{.command = "merge", .held_out = true};
  std::optional<Manifest> origin_;
};

}  // namespace lmprep
