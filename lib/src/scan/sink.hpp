// Where a scan's ids go, and how it tells their place.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "scan/chunk_encoder.hpp"

namespace lmprep {

/// An amount of one output, or a position in it.
struct Amount {
  std::uint64_t text_bytes = 0;
  std::uint64_t ids = 0;
  std::uint64_t lines = 0;
  std::uint64_t documents = 0;
  /// The input's lines or records, as messages count them.
  std::uint64_t input_lines = 0;

  Amount& operator+=(const Amount& other) {
    text_bytes += other.text_bytes;
    ids += other.ids;
    lines += other.lines;
    documents += other.documents;
    input_lines += other.input_lines;
    return *this;
  }
};

/// A chunk's place in its stream. The first stream's places are those in the whole.
struct ChunkPlace {
  std::size_t stream = 0;
  Amount start;
  /// The ids that its first sentence has in earlier chunks.
  std::uint32_t carried_ids = 0;
  /// Among the source's.
  std::size_t file = 0;
};

/// Where the streams' shares of an output lie in the whole.
struct Placement {
  Amount total;
  std::vector<Amount> origins;
};

class Sink {
 public:
  virtual ~Sink() = default;

  /// Whether it needs each chunk's place in the whole at once, which keeps files from being read together.
  virtual bool needs_order() const { return false; }
  /// Before the first chunk. With `one_stream`, the places to come are final.
  virtual void begin(bool /*one_stream*/) {}
  /// Takes a chunk's clean text and its ids. It is called in parallel, in any order.
  virtual void add(const ChunkPlace& place, std::string_view text, const IdChunk& ids) = 0;
};

}  // namespace lmprep
