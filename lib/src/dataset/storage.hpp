// How one dataset stores its ids and its index, for readers and writers alike.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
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

bool is_id_type(std::uint64_t code);
std::string_view name_of(IdType type);
std::size_t size_of(IdType type);

/// Stands for a stored id that is negative or does not fit 32 bits.
inline constexpr std::uint32_t kImpossibleId = UINT32_MAX;

/// Turns stored ids into ids as models see them.
void widen_ids(IdType type, std::uint32_t bias, const char* stored, std::span<std::uint32_t> ids);

inline constexpr std::uint64_t kLongestSentence = INT32_MAX;

struct Format;

struct Storage {
  /// fairseq's mmap format with 32-bit ids.
  Storage();
  Storage(const Format& format, IdType id_type);
  Storage(Layout layout, IdType id_type);

  /// Where the ids begin in the data file.
  std::uint64_t ids_at() const;
  /// What one token adds to an offset in the index.
  std::uint64_t offset_step() const;
  bool operator==(const Storage&) const = default;

  const Format* format;  ///< Never null.
  IdType id_type;
};

/// Where the arrays of an index lie. All but the sizes have entries of 64 bits.
struct IndexArrays {
  std::uint64_t sizes_at = 0;
  std::uint64_t offsets_at = 0;
  std::uint64_t file_bytes = 0;
  /// Each document's first sentence, and then the number of sentences.
  std::optional<std::uint64_t> documents_at = {};
  /// The offset at which the last sentence ends.
  std::optional<std::uint64_t> end_offset_at = {};
  /// 0, 1, 2, ... up to and including the number of sentences.
  std::optional<std::uint64_t> numbers_at = {};
};

/// What an index's header says.
struct IndexShape {
  Storage storage;
  std::uint64_t sentences = 0;
  std::uint64_t documents = 0;  ///< Only if the index lists them. Megatron calls its sentences sequences.

  std::string header() const;
  IndexArrays arrays() const;
  std::size_t size_width() const;
};

/// One entry of an index, in tokens.
struct Extent {
  std::uint64_t start = 0;
  std::uint32_t size = 0;

  std::uint64_t end() const { return start + size; }
};

/// The same as the index stores it.
struct IndexEntry {
  std::uint64_t sentence = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> next_offset = {};  ///< Absent for the last sentence.
};

/// Throws unless `value`, which is this entry of a document index, lies from `previous` to the last sentence.
void check_document_bound(const IndexShape& shape, std::uint64_t entry, std::uint64_t value,
                          std::uint64_t previous, const std::string& path);

/// Throws unless the sentence lies within `tokens`, and ends where the next one begins. An index holds each
/// bound twice, in a size and in an offset, so this finds damage to either. `step` is Storage::offset_step().
Extent checked_extent(const IndexEntry& entry, std::uint64_t step, std::uint64_t tokens,
                      const std::string& path);

}  // namespace lmprep
