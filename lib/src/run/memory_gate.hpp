#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>

namespace lmprep {

/// Lets large pieces of work take turns, so that together they stay within a number of bytes. One that is
/// larger than all of it runs alone. A holder must give its lease back without waiting for any other
/// work, or the workers could all end up waiting here. Thread-safe.
class MemoryGate {
 public:
  /// Gives a lease's bytes back.
  struct Release {
    std::uint64_t bytes;
    void operator()(MemoryGate* gate) const;
  };
  using Lease = std::unique_ptr<MemoryGate, Release>;

  explicit MemoryGate(std::uint64_t capacity) : capacity_(capacity) {}

  /// Waits until there is room. Throws on a stop.
  Lease admit(std::uint64_t bytes, const std::stop_token& stop);

 private:
  std::uint64_t capacity_;
  std::uint64_t leased_ = 0;
  std::mutex mutex_;
  std::condition_variable_any released_;
};

}  // namespace lmprep
