#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "tokenizer/models/piece_model.hpp"
#include "tokenizer/piece_table.hpp"

namespace lmprep {

/// The hot loop of every tokenizer: from pieces to ids, by the shared table where it has them and by the
/// model where not. One per worker.
///
/// Pieces are taken a batch at a time, in two passes. The first makes each key and prefetches its slot, so
/// that the waits for memory overlap. The second compares, and on a hit copies the ids; that reads one cache
/// line. All else leaves a gap among the hits: marks, misses, many ids, and pieces too long for a key. A long
/// word is found by its hash. A Chinese clause seldom comes again, so the model cuts it into fragments that
/// do, and each is a gap.
///
/// Gaps wait for memory too, so many are filled at once: all are looked up, the model gets the missed ones
/// together, and then hits and gaps are written out in order. The ids are always those that the model alone
/// would give, whatever the table holds or lacks.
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
  static constexpr std::size_t kMostGaps = 128;
  /// The gaps are filled once so many ids wait for them.
  static constexpr std::size_t kMostHitIds = 4096;

  struct Probe {
    Key key;
    const PieceTable::Slot* slot;
  };

  struct Gap {
    /// An uncached one is a fragment that is too long to keep.
    enum class Kind : std::uint8_t { mark, piece, fragment, uncached };

    Kind kind;
    std::string_view text;
    Key key;
    /// The ids in `hits_` that precede it.
    std::size_t place;
    const PieceTable::Slot* slot = nullptr;
    const MissedPiece* miss = nullptr;
  };

  void encode_batches(const char* text, const PieceStarts& starts);
  template <PieceTable::Width kWidth>
  void encode_batch(const char* text, std::size_t pieces);

  void leave_gap(std::string_view piece, Key key);
  void leave_gaps_for_fragments(std::string_view piece);
  void add_gap(Gap::Kind kind, std::string_view text, Key key);
  void fill_gaps();
  void look_up_gaps();

  /// These write ids to `out`, and return their end.
  std::uint32_t* fill_gap(const Gap& gap, std::uint32_t* out);
  std::uint32_t* encode_mark(std::uint32_t* out);
  std::uint32_t* encode_and_remember(const Gap& gap, std::uint32_t* out);

  const PieceModel& model_;
  std::unique_ptr<PieceEncoder> encoder_;
  std::shared_ptr<SharedPieceTable> tables_;
  EncoderOptions options_;

  /// These are set for one call of encode().
  PieceTable* table_ = nullptr;
  std::uint64_t refusals_ = 0;
  const std::uint32_t* next_mark_ = nullptr;
  EncodedTexts* encoded_ = nullptr;
  std::uint32_t* out_ = nullptr;

  /// The starts with the model's ByteCuts, if it has any.
  PieceStarts cut_starts_;
  /// The bounds of a long piece's fragments.
  Buffer<std::uint32_t> cuts_;
  /// The bounds of a batch's pieces.
  std::array<std::uint32_t, kBatchBytes + 32> edges_;
  std::array<Probe, kBatchBytes> probes_;

  std::array<std::uint32_t, kMostHitIds + PieceTable::kCopiedIds * kBatchBytes> hits_;
  std::size_t hit_ids_ = 0;
  std::vector<Gap> gaps_;
  std::vector<MissedPiece> misses_;
  Buffer<std::uint32_t> missed_ids_;
};

}  // namespace lmprep
