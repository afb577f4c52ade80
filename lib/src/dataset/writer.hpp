#pragma once

#include <span>

#include "base/buffer.hpp"
#include "dataset/format.hpp"
#include "io/output_file.hpp"

namespace lmprep {

/// Writes ids at token `first` of a `.bin`, using `ids` as scratch space. Each id must fit the format.
void write_ids(OutputFile& bin, Storage storage, std::uint64_t first, std::span<std::uint32_t> ids);

/// Writes an `.idx` in pieces, from any thread and in any order, so that it is never held in memory.
class IndexWriter {
 public:
  IndexWriter(OutputFile& file, IndexShape shape, std::uint64_t tokens);

  /// The sentences from `first` on. The first of them starts at token `start`.
  void write(std::uint64_t first, std::uint64_t start, std::span<const std::uint32_t> sizes,
             Buffer<std::uint64_t>& scratch) const;
  /// If the index lists documents: for the documents from `first` on, the number of sentences before each's
  /// end.
  void write_documents(std::uint64_t first, std::span<const std::uint64_t> ends) const;

 private:
  OutputFile& file_;
  IndexShape shape_;
  IndexArrays arrays_;
};

}  // namespace lmprep
