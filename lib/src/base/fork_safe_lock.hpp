#pragma once

#include <pthread.h>

#include <mutex>

namespace lmprep {

/// Locks the process's one mutex for brief hand-overs. A fork waits for it, so that a child never finds it
/// held by a thread that it does not have.
[[nodiscard]] inline std::unique_lock<std::mutex> fork_safe_lock() {
  static std::mutex mutex;
  static const int registered =
      ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  static_cast<void>(registered);
  return std::unique_lock(mutex);
}

}  // namespace lmprep
