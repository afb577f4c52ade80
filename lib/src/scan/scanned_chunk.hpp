#pragma once

#include <optional>
#include <vector>

#include "run/memory_gate.hpp"
#include "scan/sink.hpp"
#include "source/source.hpp"
#include "text/cleaner.hpp"

namespace lmprep {

/// A chunk on its way through the four stages of scan.hpp. Only one stage has it at a time. Its slot, and so
/// its buffers, then serve a later chunk.
struct alignas(64) ScannedChunk {
  // Set when it is claimed.
  SourceChunk source;
  Clock::duration claim_time{};
  /// A long chunk is encoded under a lease, and leaves no buffers of its size behind.
  bool is_long = false;
  MemoryGate::Lease lease;

  // Set when it is encoded.
  Repairs repairs;
  std::size_t bytes_read = 0;
  bool got_line_feed = false;  ///< Its file's last line had none.
  EncodedChunk encoded;
  std::uint64_t blank_lines = 0;  ///< Without its first, which may have begun earlier.
  std::optional<std::uint64_t> first_odd_space;
  /// Kept for the ordered stage, which knows the line and meets the first error first.
  std::optional<Error> failure;
  Clock::duration encode_time{};

  // Set when it is placed, for each output.
  std::vector<ChunkPlace> places;

  /// With those that the cleaner has dropped.
  std::uint64_t input_lines() const { return encoded.lines.count + repairs.dropped_lines.size(); }
};

struct ScanContext;

/// The parallel stage's work on a chunk that is loaded. An error in its text is kept as its `failure`.
void clean_and_encode(ScanContext& context, ScannedChunk& chunk);

}  // namespace lmprep
