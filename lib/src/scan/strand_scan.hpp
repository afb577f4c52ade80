// The four stages of scan.hpp, for one strand.
#pragma once

#include "run/memory_gate.hpp"
#include "scan/first_failure.hpp"
#include "scan/scan.hpp"
#include "text/cleaner.hpp"

namespace lmprep {

/// Enough chunks under way that a slow one leaves no worker idle.
inline constexpr std::size_t kSeatsPerWorker = 3;

/// What all strands of a scan share.
struct ScanContext {
  struct Tools {
    Cleaner cleaner;
    std::unique_ptr<ChunkEncoder> encoder;
  };

  ScanContext(Job& job, const ScanRequest& request);

  Job& job;
  const ScanRequest& request;
  /// The source's, to be read once.
  Input input;
  FirstFailure failure;
  MemoryGate long_chunks;
  PerWorker<Tools> tools;
  /// By file.
  std::vector<std::atomic<std::uint64_t>> lines;
  /// The number of the strand with the most stored bytes.
  std::size_t longest_strand = 0;
};

/// A line of what a strand reads of a file, from 1.
struct Spot {
  std::size_t file = 0;
  std::uint64_t line = 0;
};

struct StrandSummary {
  std::vector<Amount> outputs;
  std::uint64_t bytes_read = 0;
  std::uint64_t blank_lines = 0;
  LineEndings endings;
  std::uint64_t repairs = 0;
  std::optional<Spot> first_repair;
  std::optional<Spot> first_lone_cr;
  std::optional<Spot> first_odd_space;
  /// Spent in the first stage, which decodes a stream, and in the second.
  Clock::duration claim_time{};
  Clock::duration encode_time{};
};

/// Reads the strand of this number, with at most `seats` chunks under way. A failure is noted in the
/// context instead of thrown.
StrandSummary scan_strand(ScanContext& context, std::size_t number, const Strand& strand, std::size_t seats);

}  // namespace lmprep
