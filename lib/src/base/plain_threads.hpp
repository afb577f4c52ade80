#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace lmprep {

/// Calls `work(thread, task)` for each task below `tasks`, on the calling thread and on up to `threads` - 1
/// that live only as long. That survives a fork, as a pool does not. Tasks are begun in order, and none after
/// one has thrown. The exception of the lowest task goes on, so it does not depend on timing.
template <class Work>
void run_on_plain_threads(std::size_t threads, std::size_t tasks, const Work& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t failed_task = tasks;
  std::exception_ptr failure;
  const auto take_tasks = [&](std::size_t thread) {
    for (std::size_t task = next++; task < tasks; task = next++) {
      try {
        work(thread, task);
      } catch (...) {
        next = tasks;
        const std::lock_guard lock(mutex);
        if (task > failed_task) return;
        failed_task = task;
        failure = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t thread = 1; thread < threads; ++thread) {
      try {
        others.emplace_back(take_tasks, thread);
      } catch (const std::system_error&) {  // fewer threads do the same work
        break;
      }
    }
    take_tasks(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lmprep
