#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "tokenizer/models/piece_model.hpp"
#include "tokenizer/piece_table.hpp"

namespace lmprep {

/// The hot loop of every tokenizer: from pieces to ids, by the shared table where it has them and by the
/// model where not. One per worker.
///
/// Pieces are taken a batch at a time, in two passes. The first makes each key and prefetches its slot, so
/// that the waits for memory overlap. The second compares, and on a hit copies the ids; that reads one cache
/// line. All else is the slow path: marks, misses, and pieces too long for a key. A long piece, such as a
/// Chinese clause, seldom comes again, so the model cuts it into fragments that do, and these are cached.
/// The ids are always those that the model alone would give, whatever the table holds or lacks.
class PieceCache {
 public:
  PieceCache(const PieceModel& model, std::shared_ptr<SharedPieceTable> tables,
             const EncoderOptions& options);

  /// Replaces the content of `out`. An Error's line is the number, from 1, of the text at fault.
  void encode(const MarkedText& text, const PieceStarts& starts, EncodedTexts& out);

 private:
  using Key = PieceTable::Key;

  /// Small enough for the first-level cache to keep what is prefetched.
  static constexpr std::size_t kBatchBytes = 1024;

  struct Probe {
    Key key;
    const PieceTable::Slot* slot;
  };

  /// These write ids to `out`, and return their end.
  std::uint32_t* encode_batches(const char* text, const PieceStarts& starts, std::uint32_t* out);
  std::uint32_t* encode_batch(const char* text, std::size_t pieces, std::uint32_t* out);
  std::uint32_t* encode_slowly(std::string_view piece, Key key, std::uint32_t* out);
  std::uint32_t* encode_mark(std::uint32_t* out);
  std::uint32_t* encode_long(std::string_view piece, std::uint32_t* out);
  std::uint32_t* encode_fragment(std::string_view fragment, Key key, std::uint32_t* out);
  std::uint32_t* encode_whole(std::string_view piece, std::uint32_t* out);

  const PieceModel& model_;
  std::unique_ptr<PieceEncoder> encoder_;
  std::shared_ptr<SharedPieceTable> tables_;
  EncoderOptions options_;

  /// These four are set for one call of encode().
  PieceTable* table_ = nullptr;
  std::uint64_t refusals_ = 0;
  const std::uint32_t* next_mark_ = nullptr;
  EncodedTexts* encoded_ = nullptr;

  /// The bounds of a long piece's fragments.
  Buffer<std::uint32_t> cuts_;
  /// The bounds of a batch's pieces.
  std::array<std::uint32_t, kBatchBytes + 32> edges_;
  std::array<Probe, kBatchBytes> probes_;
};

}  // namespace lmprep
