#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jobs/tokenize/plan.hpp"
#include "jobs/tokenize/token_locator.hpp"

namespace lmprep {

/// Reads a chunk's records, and gives each to its output as one document with a loss mask.
class ExampleEncoder : public ChunkEncoder {
 public:
  /// `plan` has examples. It and `counts` must outlive this.
  ExampleEncoder(const TokenizePlan& plan, WarningCounts& counts, std::unique_ptr<TextEncoder> encoder);

  void encode(TextChunk& chunk, EncodedChunk& out) override;

 private:
  using Ids = std::span<const std::uint32_t>;

  std::string_view field_text(std::size_t field) const;
  std::vector<RenderedChat> join_completions() const;
  std::vector<RenderedChat> render_chats();
  std::string fault_of_literals(const RenderedChat& chat);
  void append_example(const RenderedChat& example, IdChunk& out);
  /// Leaves the text's own ids in `encoded_`, and returns how many it put before them.
  std::size_t append_framed(std::string_view text, Buffer<std::uint32_t>& ids);
  void mask_spans(const RenderedChat& example, Ids ids, std::span<std::uint8_t> mask);
  void count_warnings(Ids ids, std::span<const std::uint8_t> mask) const;

  const TokenizePlan& plan_;
  const ExampleRules& rules_;
  WarningCounts& counts_;
  RecordReader reader_;
  std::unique_ptr<TextEncoder> encoder_;
  TokenLocator locator_;
  DocumentBatch batch_;
  MarkedText text_;
  EncodedTexts encoded_;
  Buffer<std::uint32_t> prompt_ids_;
};

}  // namespace lmprep
