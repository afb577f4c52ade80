#pragma once

#include "base/kernel.hpp"
#include "scan/chunk_encoder.hpp"

namespace lmprep {

/// Turns each `SOURCE-TARGET` pair of word positions into two numbers.
class AlignmentEncoder : public ChunkEncoder {
 public:
  explicit AlignmentEncoder(Kernel kernel) : kernel_(kernel) {}

  void encode(TextChunk& chunk, EncodedChunk& encoded) override;

 private:
  Kernel kernel_;
};

}  // namespace lmprep
