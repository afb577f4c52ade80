#pragma once

#include <condition_variable>
#include <exception>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "lmprep/job.hpp"
#include "module.hpp"

namespace lmprep::python {

/// Whether a call that succeeds leaves files behind.
enum class Effect { reads, publishes };

/// Runs long calls on another thread, without the GIL. The calling thread meanwhile does all that needs
/// Python: it runs signal handlers, issues warnings and reports progress. If one of these raises, as Ctrl-C
/// does, the call is stopped and has cleaned up before the exception goes on.
///
/// An Exception must mean that nothing was published. So the call waits while Python hears of a warning or of
/// a new phase, which lets even a short job be stopped in time. What is raised once a job can no longer be
/// stopped goes to sys.unraisablehook, and the job returns its report. Only a request to leave the program,
/// such as KeyboardInterrupt, always goes on.
class Watch {
 public:
  explicit Watch(nb::object on_progress = nb::none());

  const Monitor& monitor() const { return monitor_; }

  /// `call` must not touch Python.
  template <class Call>
  auto run(Call call, Effect effect = Effect::reads) {
    set_running(true);
    auto result = std::async(std::launch::async, [&] {
      const Ending ending{*this};
      return call();
    });
    const std::exception_ptr raised = supervise();
    if (raised && (effect == Effect::reads || has_failed_)) std::rethrow_exception(raised);
    if (raised) report_too_late(raised);
    return result.get();
  }

  /// For the job's threads, which take turns: has the calling thread run `errand` with the GIL, and waits. If
  /// that raises, the call is stopped, and so this throws.
  void on_calling_thread(const std::function<void()>& errand);

 private:
  struct News {
    std::vector<Message> warnings;
    std::string phase;  ///< Empty if there was no progress.
    std::string path;
    std::uint64_t done_bytes = 0;
    std::uint64_t total_bytes = 0;
  };

  /// Tells the calling thread that the call has returned or thrown.
  struct Ending {
    Watch& watch;
    ~Ending();
  };

  void set_running(bool is_running);
  // These two are called by the job's threads.
  void note_progress(const Progress& progress);
  void wait_until_heard(std::unique_lock<std::mutex>& lock);

  /// Returns when the call has ended, with the first exception that Python raised meanwhile.
  std::exception_ptr supervise();
  void deliver(const News& news) const;
  static void report_too_late(const std::exception_ptr& raised);

  nb::object on_progress_;
  std::stop_source stop_;
  Monitor monitor_;

  std::mutex errand_turn_;
  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable changed_;
  News news_;
  std::string last_phase_;
  bool is_running_ = false;
  bool has_failed_ = false;
  bool awaits_hearing_ = false;
  const std::function<void()>* errand_ = nullptr;
};

}  // namespace lmprep::python
