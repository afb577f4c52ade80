#pragma once

#include <span>
#include <string>

#include "dataset/reader.hpp"
#include "store/output_set.hpp"

namespace lmprep {

/// A dataset as it was when it was checked. It is not open, since there may be thousands.
struct DatasetPart {
  std::string prefix;
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;
  std::pair<std::uint64_t, std::uint64_t> identity;  ///< Of the `.bin`.
  std::uint64_t documents = 0;

  static DatasetPart at(const std::string& prefix);
  static DatasetPart of(const DatasetReader& reader);
  bool operator==(const DatasetPart&) const = default;
};

/// Writes the parts, which all have `format`, as one dataset, and closes its files.
void concatenate(Job& job, std::span<const DatasetPart> parts, Format format, const StagedDataset& output);

}  // namespace lmprep
