#pragma once

#include <string>

#include "dataset/family.hpp"
#include "io/os.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {

/// One `.idx` with its `.bin`, mapped. It trusts nothing in the index. Thread-safe.
class MappedShard {
 public:
  explicit MappedShard(const std::string& prefix);

  const std::string& prefix() const { return prefix_; }
  std::uint64_t sentences() const { return shape_.sentences; }
  Layout layout() const { return shape_.format.layout; }
  std::uint64_t documents() const { return layout() == Layout::megatron ? shape_.documents : sentences(); }
  const IntView& ids() const { return ids_; }
  const IntView& sizes() const { return sizes_; }
  /// Throws unless the sentence lies within the `.bin`, and ends where the next one begins.
  Extent extent(std::uint64_t sentence) const;
  SentenceRange document(std::uint64_t number) const;

 private:
  MappedShard(const std::string& prefix, const os::File& index);

  std::uint64_t stored_offset(std::uint64_t sentence) const;

  std::string prefix_;
  std::string index_path_;
  os::Mapping index_;
  IndexShape shape_;
  os::Mapping data_;
  IntView ids_;
  IntView sizes_;
};

}  // namespace lmprep
