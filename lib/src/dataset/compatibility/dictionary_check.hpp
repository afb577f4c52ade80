#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "dataset/files.hpp"

namespace lmprep {

/// Makes sure that datasets have dictionaries with the same symbols. Their counts may differ, since those
/// change no id.
class DictionaryCheck {
 public:
  /// Throws if its dictionary differs from that of the datasets before it.
  void add(const DatasetInfo& dataset);

 private:
  /// What shows a dataset's dictionary: its manifest's digest, the file beside it, or both.
  struct Evidence {
    std::string prefix;
    std::optional<Manifest::DictionaryRecord> record = {};
    std::string path = {};  ///< Empty if there is no such file.

    Digest digest() const;
    /// Whether the file is there, and is still the one that the dataset was made with.
    bool has_own_file() const;
  };

  static std::optional<Evidence> evidence_of(const DatasetInfo& dataset);
  bool matches_first(const Evidence& own);

  std::optional<Evidence> first_;
  /// The hashes of the files that were found to hold the first one's symbols.
  std::set<std::uint64_t> matching_hashes_;
};

}  // namespace lmprep
