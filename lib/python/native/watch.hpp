#pragma once

#include <chrono>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "lmprep/job.hpp"
#include "module.hpp"

namespace lmprep::python {

/// Runs long calls on another thread, without the GIL. The calling thread meanwhile does all that needs
/// Python: it runs signal handlers, issues warnings and reports progress. If one of these raises, as Ctrl-C
/// does, the call is stopped and has cleaned up before the exception goes on.
class Watch {
 public:
  explicit Watch(nb::object on_progress = nb::none());

  const Monitor& monitor() const { return monitor_; }

  /// `call` must not touch Python.
  template <class Call>
  auto run(Call call) {
    auto result = std::async(std::launch::async, std::move(call));
    supervise([&] { return result.wait_for(kPatience) == std::future_status::ready; });
    return result.get();
  }

 private:
  static constexpr std::chrono::milliseconds kPatience{50};

  struct News {
    std::vector<Message> warnings;
    std::string phase;  ///< Empty if there was no progress.
    std::string path;
    std::uint64_t done_bytes = 0;
    std::uint64_t total_bytes = 0;
  };

  /// `wait` returns whether the call has ended.
  void supervise(const std::function<bool()>& wait);
  void deliver_news();

  nb::object on_progress_;
  std::stop_source stop_;
  Monitor monitor_;
  std::mutex mutex_;
  News news_;
};

}  // namespace lmprep::python
