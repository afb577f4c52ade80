#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "dataset/family.hpp"
#include "io/byte_stream.hpp"

namespace lmprep {

/// Stands for a stored id that is negative or does not fit 32 bits.
inline constexpr std::uint32_t kImpossibleId = UINT32_MAX;

/// Turns stored ids into ids as fairseq's models see them.
void widen_ids(Format format, const char* stored, std::span<std::uint32_t> ids);

/// Reads a dataset in pieces, so that memory stays bounded. It trusts nothing in the index. Thread-safe.
class DatasetReader {
 public:
  DatasetReader(const std::string& index_path, const std::string& data_path);
  explicit DatasetReader(const std::string& prefix) : DatasetReader(prefix + ".idx", prefix + ".bin") {}

  const std::string& index_path() const { return index_path_; }
  const std::string& data_path() const { return data_path_; }
  const FileRange& data() const { return data_; }
  const IndexShape& shape() const { return shape_; }
  std::uint64_t sentences() const { return shape_.sentences; }
  std::uint64_t documents() const { return shape_.documents; }
  /// As many as the `.bin` holds.
  std::uint64_t tokens() const { return tokens_; }

  std::vector<Extent> read_extents(std::uint64_t first, std::size_t count) const;
  /// Throws for a size that no sentence can have.
  std::vector<std::uint32_t> read_sizes(std::uint64_t first, std::size_t count) const;
  /// In Megatron's layout: the first sentences of `count` documents, and the end of the last. Throws
  /// unless they ascend within the dataset.
  std::vector<std::uint64_t> read_document_bounds(std::uint64_t first, std::size_t count) const;
  /// 64-bit entries of the index as they are stored, from byte `array_at` on.
  std::vector<std::uint64_t> read_entries(std::uint64_t array_at, std::uint64_t first,
                                          std::size_t count) const;
  void read_ids(std::uint64_t first, std::size_t count, Buffer<std::uint32_t>& ids) const;

 private:
  std::string index_path_;
  std::string data_path_;
  FileRange index_;
  FileRange data_;
  IndexShape shape_;
  std::uint64_t tokens_;
};

/// Walks a dataset's sentences in order, reading ahead.
class SentenceCursor {
 public:
  explicit SentenceCursor(const DatasetReader& reader, std::uint64_t first = 0)
      : reader_(reader), extents_read_(first) {}

  /// Moves to the next sentence, which must exist, and returns its size.
  std::uint32_t next();
  Extent extent() const { return extents_[used_ - 1]; }
  /// The current sentence. Valid until the next call.
  std::span<const std::uint32_t> ids();

 private:
  const DatasetReader& reader_;
  std::uint64_t extents_read_;
  std::vector<Extent> extents_;
  std::size_t used_ = 0;
  std::uint64_t ids_start_ = 0;
  Buffer<std::uint32_t> ids_;
};

}  // namespace lmprep
