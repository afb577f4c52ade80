// What the library does with the public Dataset, and programs cannot.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/mapped/tables.hpp"
#include "dataset/view.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {

/// A document, as one of the datasets that were mapped together counts it.
struct NamedDocument {
  std::string dataset;
  std::uint64_t number = 0;
};

struct DatasetInternals {
  /// Maps the datasets as one. Throws unless they are compatible, and for a pair. `delimiter` divides a flat
  /// file that has no manifest, and must not contradict one. Flat files are read to find their documents,
  /// unless `cache` has those. Its warnings become the dataset's.
  static Dataset map(std::span<const DatasetView> views, std::optional<std::uint32_t> delimiter,
                     TableCache cache = {});

  static std::vector<std::reference_wrapper<const DatasetInfo>> shards(const Dataset& dataset);

  /// The number of the document that holds a sentence.
  static std::uint64_t document_of(const Dataset& dataset, std::uint64_t sentence);
  static NamedDocument name_document(const Dataset& dataset, std::uint64_t document);
  /// Among all tokens. `sentence` may be the dataset's size.
  static std::uint64_t first_token(const Dataset& dataset, std::uint64_t sentence);
  /// The sentence that holds a token.
  static std::uint64_t sentence_at(const Dataset& dataset, std::uint64_t token);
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
