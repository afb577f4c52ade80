#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <set>
#include <stop_token>

namespace lmprep {

/// Ends streams that are read at the same time when one of them fails, and keeps the error to report.
///
/// A user wants the earliest error, and wants it now. So later streams end at once, and earlier ones go on
/// only for a few MiB, which is all of a small file. When the last of those has ended, stop() wakes
/// whatever still waits on a pipe or works on a long record. Thread-safe.
class FirstFailure {
 public:
  /// Also stops when `outer` does.
  explicit FirstFailure(const std::stop_token& outer) : forward_(outer, Forward{stop_}) {}

  std::stop_token stop() const { return stop_.get_token(); }
  bool has_failed() const { return stream_ != kNone; }

  /// Asks that a later stream's failure wait for this one. Not for a pipe, which may never end.
  void enter(std::size_t stream);
  void leave(std::size_t stream);

  /// Asked before each chunk. `extra_bytes` is what the stream has claimed since the failure.
  bool may_go_on(std::size_t stream, std::uint64_t extra_bytes) const;

  /// Call it while the exception is being handled.
  void note(std::size_t stream);
  void rethrow() const;

 private:
  static constexpr std::size_t kNone = SIZE_MAX;

  struct Forward {
    std::stop_source target;
    void operator()() const { target.request_stop(); }
  };

  void stop_if_settled();

  std::stop_source stop_;
  std::stop_callback<Forward> forward_;
  std::mutex mutex_;
  std::set<std::size_t> awaited_;
  std::atomic<std::size_t> stream_ = kNone;
  std::exception_ptr failure_;
};

}  // namespace lmprep
