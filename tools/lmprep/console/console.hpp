// All that knows a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/job.hpp"
#include "lmprep/text.hpp"
#include "lmprep/wording.hpp"

namespace lmprep::cli {

/// To standard output. Throws if the write fails.
void print(std::string_view text);
bool stdout_is_terminal();
/// `FILE:LINE: severity: text` to standard error.
void complain(const Message& message, std::string_view severity) noexcept;

/// Unless the process has given this very warning already, as each stage of a job would. Thread-safe.
void warn_once(const Message& message);

/// Ends the tool with this status and no message, because another process gives it.
struct SilentExit {
  int status;
};

std::string joined(const std::vector<std::string>& words, std::string_view separator);
/// "1 document, 1,024 tokens". It has the sentences too if those are more than the documents.
std::string describe_size(std::optional<std::uint64_t> documents, std::uint64_t sentences,
                          std::uint64_t tokens);
/// "data/a_000000 and 7 more"
std::string describe_prefixes(const std::vector<std::string>& prefixes);
/// A summary's line on invalid records, or nothing if there were none.
std::string describe_skipped(std::uint64_t records);
/// A summary's line on who applies a loss mask, or nothing if there is no mask.
std::string describe_mask(const std::string& readers);
/// A summary's line on what --where kept, or nothing without it.
std::string describe_where(const std::optional<WhereCounts>& counts);
/// "539.2 MB"
std::string format_bytes(double bytes);
/// The line "539.2 MB in 0.75 s: ..."
std::string format_throughput(std::uint64_t text_bytes, std::uint64_t tokens, const Timings& timings);
std::string format_timings(const Timings& timings);

/// Progress on standard error: a bar on a terminal, and else a line every ten seconds. Thread-safe.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void update(const Progress& progress);
  /// Draws if it is time to.
  void tick();
  void warn(const Message& message);

 private:
  using Clock = std::chrono::steady_clock;

  std::string describe(Clock::time_point now) const;
  void erase();

  bool terminal_;
  std::mutex mutex_;
  std::string phase_;
  std::string path_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
  Clock::time_point began_ = Clock::now();
  Clock::time_point drawn_ = began_;
  bool visible_ = false;
};

}  // namespace lmprep::cli
