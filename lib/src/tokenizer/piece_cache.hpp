#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/pages.hpp"
#include "tokenizer/merger.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// One worker's bounded cache of pieces with their ids, in front of the Merger: the hot loop of BPE.
/// A hit reads one cache line.
class PieceCache {
 public:
  PieceCache(const BpeModel& model, const MergeTable& table, Kernel kernel, std::size_t bytes);

  /// Replaces the content of `out`.
  void encode(const MarkedText& text, const PieceStarts& starts, EncodedTexts& out);

 private:
  /// Small enough for the first-level cache to keep what is prefetched.
  static constexpr std::size_t kBatchBytes = 1024;

  /// Up to 16 bytes, padded with 0xFF, which is in no text. For more, a hash and the size; the bytes
  /// are then compared too.
  struct Key {
    std::uint64_t low;
    std::uint64_t high;

    bool operator==(const Key& other) const { return ((low ^ other.low) | (high ^ other.high)) == 0; }
  };
  /// If the ids do not fit, or the key lacks the bytes, the first is their place in `overflow_`.
  struct Value {
    std::array<std::uint32_t, 3> ids;
    std::uint32_t count;
  };
  struct Slot {
    Key key;
    Value value;
  };
  /// The fast loop tries only the first slot, to which a hit in the second moves.
  using Bucket = std::array<Slot, 2>;
  struct Buckets {
    char* first;
    std::size_t offset_mask;

    Bucket* of(Key key) const;
  };
  struct Probe {
    Key key;
    Bucket* bucket;
  };

  static Key key_of(const char* piece, std::size_t size);
  /// These write ids to `out`, and return their end.
  std::uint32_t* encode_batch(const char* text, std::size_t pieces, std::uint32_t* out);
  std::uint32_t* encode_slowly(std::string_view piece, const Probe& probe, std::uint32_t* out);
  std::uint32_t* encode_mark(std::uint32_t* out);
  std::uint32_t* encode_long(std::string_view piece, std::uint32_t* out);
  std::uint32_t* encode_fragment(std::string_view fragment, std::uint32_t* out);
  /// These two return null if they find nothing.
  std::uint32_t* recall(const Probe& probe, std::string_view long_piece, std::uint32_t* out);
  std::uint32_t* find_whole_token(std::string_view piece, std::uint32_t* out);
  void remember(const Probe& probe, std::string_view long_piece, std::span<const std::uint32_t> ids);
  void block_zero_key();

  const BpeModel& model_;
  const MergeTable& table_;
  Kernel kernel_;
  Merger merger_;
  Pages memory_;
  Buckets buckets_;
  Buffer<std::uint32_t> overflow_;
  std::string spelling_;
  const std::uint32_t* next_mark_ = nullptr;
  EncodedTexts* encoded_ = nullptr;
  /// The bounds of a batch's pieces.
  std::array<std::uint32_t, kBatchBytes + 32> edges_;
  std::array<Probe, kBatchBytes> probes_;
};

}  // namespace lmprep
