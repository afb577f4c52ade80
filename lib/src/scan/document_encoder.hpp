#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lmprep/error.hpp"
#include "scan/chunk_encoder.hpp"
#include "text/json_record.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// How lines become documents, and documents become sequences of ids.
struct DocumentRules {
  /// Empty if each line is a text as it stands.
  std::vector<std::string> json_keys;
  std::size_t longest_record = 0;
  bool skips_invalid = false;

  /// Around each text.
  std::vector<std::uint32_t> frame_before;
  std::vector<std::uint32_t> frame_after;
  /// Around each document.
  std::optional<std::uint32_t> delimiter_before;
  std::optional<std::uint32_t> delimiter_after;
  /// Megatron's way: a sequence for each text that has ids, and no delimiter in a document without any.
  /// Otherwise each document is one sequence.
  bool sequence_per_text = true;

  double valid_fraction = 0;
  std::uint64_t seed = 0;

  std::size_t keys() const { return std::max<std::size_t>(json_keys.size(), 1); }
  /// Those of the training documents by key, then those of the held-out ones.
  std::size_t datasets() const { return keys() * (valid_fraction > 0 ? 2 : 1); }
  /// By the record's bytes alone, so that no division of the work can change it.
  bool holds_out(std::string_view record) const;
};

/// Gives each record of a chunk of whole lines to the chunk's `datasets`.
class DocumentEncoder : public ChunkEncoder {
 public:
  DocumentEncoder(const DocumentRules& rules, std::unique_ptr<TextEncoder> encoder);

  void encode(std::string_view text, IdChunk& out) override;

 private:
  struct Document {
    std::uint32_t dataset;
    std::uint32_t texts;
    std::uint32_t line;
  };

  void read_record(std::string_view record, std::uint32_t line);
  std::uint64_t line_of_text(std::uint64_t number) const;
  void append_document(std::size_t first_text, std::size_t texts, IdChunk& out) const;

  const DocumentRules& rules_;
  std::unique_ptr<TextEncoder> encoder_;
  JsonRecordReader json_;
  Buffer<Document> documents_;
  MarkedText texts_;
  EncodedTexts encoded_;
};

Error record_too_long_error(std::size_t limit, std::uint64_t line);

}  // namespace lmprep
