#pragma once

#include <memory>

#include "scan/chunk_encoder.hpp"
#include "scan/subword_rewriter.hpp"

namespace lmprep {

/// Spells each line as subwords, and passes those on to an encoder of words.
class SubwordEncoder : public ChunkEncoder {
 public:
  SubwordEncoder(SubwordRewriter rewriter, std::unique_ptr<ChunkEncoder> words)
      : rewriter_(std::move(rewriter)), words_(std::move(words)) {}

  void encode(TextChunk& chunk, EncodedChunk& out) override {
    const std::optional<std::size_t> first_lone_cr = rewriter_.rewrite(chunk.buffer, chunk.begin);
    out.text_bytes = chunk.text().size();
    words_->encode(chunk, out);
    if (first_lone_cr) out.lines.first_lone_cr = first_lone_cr;
  }

  void finish() override { words_->finish(); }

 private:
  SubwordRewriter rewriter_;
  std::unique_ptr<ChunkEncoder> words_;
};

}  // namespace lmprep
