#pragma once

#include "base/kernel.hpp"
#include "lmprep/error.hpp"
#include "scan/chunk_encoder.hpp"
#include "vocab/word_cache.hpp"

namespace lmprep {

/// Splits at white space, and gives each word its id in `table` and counts it; or, with `final_ids`,
/// gives it that.
class WordEncoder : public ChunkEncoder {
 public:
  WordEncoder(WordTable& table, Kernel kernel, std::size_t cache_bytes,
              const std::uint32_t* final_ids = nullptr)
      : kernel_(kernel), cache_(table, kernel, cache_bytes, final_ids) {}

  void encode(TextChunk& chunk, EncodedChunk& encoded) override;
  void finish() override;

  /// `text` is followed by the spaces of pad_with_spaces().
  ChunkLines encode_padded(std::string_view text, IdChunk& out);

 private:
  Kernel kernel_;
  WordCache cache_;
};

/// For a text that may be cut between any two words.
Unit word_unit();

}  // namespace lmprep
