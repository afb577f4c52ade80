// What the library does with the public Dataset, and programs cannot.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "dataset/view.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {

struct DatasetInternals {
  /// Maps the datasets as one. Throws unless they are compatible, and for a pair. `delimiter` divides a flat
  /// file that has no manifest, and must not contradict one.
  static Dataset map(std::span<const DatasetView> views, std::optional<std::uint32_t> delimiter);

  static std::vector<std::reference_wrapper<const DatasetInfo>> shards(const Dataset& dataset);

  /// The number of the document that holds a sentence.
  static std::uint64_t document_of(const Dataset& dataset, std::uint64_t sentence);
};

/// For datasets that are to be mapped, which a table cannot be.
inline ViewOptions for_mapping(Combine combine = Combine::as_trained) {
  return {.combine = combine, .looks_into_tables = false};
}

/// What the keyword `combine` means, and `unset` where it is left out.
inline Combine combine_as_chosen(std::optional<bool> combine, Combine unset) {
  if (!combine) return unset;
  return *combine ? Combine::always : Combine::never;
}

}  // namespace lmprep
