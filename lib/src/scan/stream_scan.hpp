// The four stages of scan.hpp, for one stream.
#pragma once

#include "run/memory_gate.hpp"
#include "scan/first_failure.hpp"
#include "scan/scan.hpp"
#include "text/cleaner.hpp"

namespace lmprep {

/// Enough chunks under way that a slow one leaves no worker idle.
inline constexpr std::size_t kSlotsPerWorker = 3;

/// What all streams of a scan share.
struct ScanContext {
  struct Tools {
    Cleaner cleaner;
    /// It only decodes, since rewriting would change the keys and miss what is escaped.
    Cleaner json_cleaner;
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
  /// By file: without the lines that the cleaner drops, and with them.
  std::vector<std::atomic<std::uint64_t>> lines;
  std::vector<std::atomic<std::uint64_t>> input_lines;
  /// The number of the stream with the most stored bytes.
  std::size_t longest_stream = 0;
};

/// A line of what a stream reads of a file, from 1.
struct FileLine {
  std::size_t file = 0;
  std::uint64_t line = 0;
};

struct StreamSummary {
  std::vector<Amount> outputs;
  std::uint64_t bytes_read = 0;
  std::uint64_t blank_lines = 0;
  LineEndings endings;
  std::uint64_t repairs = 0;
  WhereTally where;
  std::optional<FileLine> first_repair;
  std::optional<FileLine> first_lone_cr;
  std::optional<FileLine> first_odd_space;
  /// Spent in the first stage, which decodes a sequential file, and in the second.
  Clock::duration claim_time{};
  Clock::duration encode_time{};
};

/// Reads the stream of this number, with at most `slots` chunks under way. A failure is noted in the
/// context instead of thrown.
StreamSummary scan_stream(ScanContext& context, std::size_t number, const Stream& stream, std::size_t slots);

}  // namespace lmprep
