// The layouts of `.idx` files, for readers and writers alike. docs/formats.md describes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lmprep/dataset.hpp"

namespace lmprep {

/// The values are the codes in the files.
enum class IdType : std::uint8_t {
  uint8 = 1,
  int8 = 2,
  int16 = 3,
  int32 = 4,
  int64 = 5,
  uint16 = 8,
  uint32 = 9,
  uint64 = 10
};

std::string_view name_of(Layout layout);
std::string_view name_of(IdType type);
std::size_t size_of(IdType type);

inline constexpr std::uint64_t kLongestSentence = INT32_MAX;

struct Format {
  Layout layout = Layout::mmap;
  IdType id_type = IdType::uint32;

  /// What fairseq or Megatron writes for a dictionary of this size.
  static Format for_symbols(Layout layout, std::uint64_t symbols);

  /// The lazy layout comes from Lua, and stores each id plus 1.
  std::uint32_t id_bias() const { return layout == Layout::lazy ? 1 : 0; }
  /// What one token adds to an offset in the index.
  std::uint64_t offset_step() const { return layout == Layout::lazy ? 1 : size_of(id_type); }
  bool operator==(const Format&) const = default;
};

/// Where the arrays of an index lie.
struct IndexShape {
  Format format;
  std::uint64_t sentences = 0;
  std::uint64_t documents = 0;  ///< In Megatron's layout only, which calls sentences sequences.

  /// Bytes enough for any header.
  static constexpr std::size_t kHeaderBytes = 48;

  /// Checks the header against the file's size, so that every array lies within the file. Only
  /// that size tells Megatron's layout from mmap.
  static IndexShape parse(std::string_view head, std::uint64_t file_bytes, const std::string& path);
  std::string header() const;

  std::size_t size_width() const { return format.layout == Layout::lazy ? 8 : 4; }
  std::uint64_t sizes_at() const;
  std::uint64_t offsets_at() const;
  /// In the lazy layout only: 0, 1, 2, ..., since every sentence has one dimension.
  static std::uint64_t dimensions_at() { return kHeaderBytes; }
  /// In Megatron's layout only: each document's first sentence, and then the number of sentences.
  std::uint64_t documents_at() const { return offsets_at() + 8 * sentences; }
  std::uint64_t file_bytes() const;
};

/// One entry of an index, in tokens.
struct Extent {
  std::uint64_t start = 0;
  std::uint32_t size = 0;
};

/// Throws unless `value`, which is this entry of a document index, lies from `previous` to the last sentence.
void check_document_bound(const IndexShape& shape, std::uint64_t entry, std::uint64_t value,
                          std::uint64_t previous, const std::string& path);

/// Reads one entry from its stored size and offset. Throws unless it lies within `tokens`.
Extent checked_extent(Format format, std::uint64_t size, std::uint64_t offset, std::uint64_t tokens,
                      std::uint64_t sentence, const std::string& path);

}  // namespace lmprep
