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
      : kernel_(kernel), cache_(table, cache_bytes, final_ids) {}

  void encode(std::string_view text, IdChunk& out) override;
  void finish() override;

 private:
  Kernel kernel_;

  WordCache cache_;
};

/// For a token past kLongestWord.
Error word_too_long_error(std::uint64_t line);

}  // namespace lmprep
