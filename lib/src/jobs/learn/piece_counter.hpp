#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "jobs/learn/model_kind.hpp"
#include "scan/chunk_encoder.hpp"
#include "text/splitter.hpp"
#include "vocab/word_cache.hpp"

namespace lmprep {

/// What the workers of a scan count together.
struct PieceCounts {
  WordTable& table;
  std::atomic<std::uint64_t> documents = 0;
  std::atomic<std::uint64_t> document_bytes = 0;
};

/// Counts the pieces of a chunk's records. It leaves the scan's output empty.
class PieceCounter : public ChunkEncoder {
 public:
  /// `kind` and `counts` must outlive it.
  PieceCounter(const ModelKind& kind, RecordReader reader, const EncoderOptions& options,
               PieceCounts& counts);

  void encode(TextChunk& chunk, EncodedChunk& out) override;
  void finish() override { cache_.flush(); }

 private:
  static constexpr std::size_t kBatchBytes = Splitter::kBatchBytes;

  const PieceStarts& cut_texts();
  void count_pieces(const char* text, const PieceStarts& starts);
  void count_batch(const char* text, std::size_t pieces);

  RecordReader reader_;
  std::unique_ptr<PieceCutter> cutter_;
  Kernel kernel_;
  PieceCounts& counts_;
  WordTable::Supply& supply_;
  WordCache cache_;
  DocumentBatch batch_;
  /// By byte: 1 if it is left out at a piece's start, and else 0.
  std::array<std::uint8_t, 256> is_skipped_{};
  /// The starts of a batch's pieces and the last one's end; then the begin and end of each that is counted.
  std::array<std::uint32_t, kBatchBytes + 32> bounds_{};
  std::array<std::uint32_t, 2 * kBatchBytes + 2> edges_{};
  std::array<WordId, kBatchBytes> unused_ids_{};
};

}  // namespace lmprep
