#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "scan/chunk_encoder.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

class SplitCheck;

/// Which records are held out. That depends on each record alone, so no division of the work can change it.
struct HoldOut {
  double fraction = 0;
  std::uint64_t seed = 0;
  HoldOutBy by = HoldOutBy::text;

  /// `texts` are those of the record's first field, each followed by kMarkByte. They also stand in
  /// for a table's row, which has no `record`.
  bool takes(std::string_view record, std::string_view texts) const;
};

/// How a record's texts become sequences of ids.
struct DocumentRules {
  /// Of each record. Each goes to an output of its own.
  std::size_t fields = 1;
  /// Around each text.
  std::vector<std::uint32_t> frame_before;
  std::vector<std::uint32_t> frame_after;
  /// Around each document.
  std::optional<std::uint32_t> delimiter_before;
  std::optional<std::uint32_t> delimiter_after;
  /// Megatron's way: a sequence for each text that has ids, and no delimiter in a document without any.
  /// Otherwise each document is one sequence.
  bool sequence_per_text = true;
  HoldOut hold_out;
  /// Whether a text that begins with the BOS goes without that of the frame.
  bool has_one_bos = false;

  /// Those of the training documents by field, then those of the held-out ones.
  std::size_t outputs() const { return fields * (hold_out.fraction > 0 ? 2 : 1); }
};

/// Reads a chunk's records, and gives each of their fields to its output as a document.
class DocumentEncoder : public ChunkEncoder {
 public:
  /// `doubled_starts` counts the texts that begin with the BOS, and get another before it.
  DocumentEncoder(const DocumentRules& rules, RecordReader reader, std::unique_ptr<TextEncoder> encoder,
                  std::atomic<std::uint64_t>& doubled_starts, SplitCheck& split_check)
      : rules_(rules),
        reader_(std::move(reader)),
        encoder_(std::move(encoder)),
        doubled_starts_(doubled_starts),
        split_check_(split_check) {}

  void encode(TextChunk& chunk, EncodedChunk& out) override;

 private:
  void choose_outputs();
  void encode_texts();
  void append_document(std::size_t first_text, std::size_t texts, IdChunk& out) const;

  const DocumentRules& rules_;
  RecordReader reader_;
  std::unique_ptr<TextEncoder> encoder_;
  std::atomic<std::uint64_t>& doubled_starts_;
  SplitCheck& split_check_;
  DocumentBatch batch_;
  /// For each field of the batch.
  Buffer<std::uint32_t> outputs_;
  EncodedTexts encoded_;
};

}  // namespace lmprep
