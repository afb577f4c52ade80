#include "watch.hpp"

#include <chrono>
#include <utility>

#include "keywords.hpp"
#include "reports.hpp"

namespace lmprep::python {

Watch::Watch(nb::object on_progress) : on_progress_(std::move(on_progress)) {
  monitor_.stop = stop_.get_token();
  monitor_.on_warning = [this](const Message& warning) {
    std::unique_lock lock(mutex_);
    news_.warnings.push_back(warning);
    wait_until_heard(lock);
  };
  if (!on_progress_.is_none())
    monitor_.on_progress = [this](const Progress& progress) { note_progress(progress); };
}

Watch::Ending::~Ending() {
  watch.has_failed_ = std::uncaught_exceptions() != 0;
  watch.set_running(false);
}

void Watch::set_running(bool is_running) {
  const std::scoped_lock lock(mutex_);
  is_running_ = is_running;
  changed_.notify_all();
}

void Watch::note_progress(const Progress& progress) {
  std::unique_lock lock(mutex_);
  news_.phase = progress.phase;
  news_.path = progress.path;
  news_.done_bytes = progress.done_bytes;
  news_.total_bytes = progress.total_bytes;
  if (progress.phase == last_phase_) return;
  last_phase_ = progress.phase;
  wait_until_heard(lock);
}

// Outside run(), as in Writer.add(), nobody listens, and the news keeps until the next run().
void Watch::wait_until_heard(std::unique_lock<std::mutex>& lock) {
  if (!is_running_) return;
  awaits_hearing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return !awaits_hearing_; });
}

void Watch::on_calling_thread(const std::function<void()>& errand) {
  const std::scoped_lock turn(errand_turn_);
  std::unique_lock lock(mutex_);
  errand_ = &errand;
  changed_.notify_all();
  changed_.wait(lock, [this] { return errand_ == nullptr; });
  if (stop_.stop_requested()) throw Error(ErrorKind::stopped, "stopped");
}

std::exception_ptr Watch::supervise() {
  constexpr std::chrono::milliseconds kPatience{50};
  std::exception_ptr raised;
  for (bool has_ended = false; !has_ended;) {
    News news;
    bool is_awaited = false;
    const std::function<void()>* errand = nullptr;
    {
      const nb::gil_scoped_release unlocked;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kPatience,
                        [this] { return awaits_hearing_ || errand_ != nullptr || !is_running_; });
      news = std::exchange(news_, {});
      is_awaited = awaits_hearing_;
      errand = errand_;
      has_ended = !is_running_;
    }

    try {
      if (!raised) deliver(news);
      if (!raised && errand != nullptr) (*errand)();
    } catch (const std::exception&) {
      raised = std::current_exception();
      stop_.request_stop();
    }

    const std::scoped_lock lock(mutex_);
    if (is_awaited) awaits_hearing_ = false;
    if (errand != nullptr) errand_ = nullptr;
    changed_.notify_all();
  }
  return raised;
}

void Watch::deliver(const News& news) const {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  for (const Message& warning : news.warnings) {
    constexpr int kTheWrappersCaller = 2;
    const nb::object category = nb::module_::import_("lmprep.errors").attr("DataWarning");
    if (PyErr_WarnEx(category.ptr(), to_string(with_keywords(warning)).c_str(), kTheWrappersCaller) != 0)
      throw nb::python_error();
  }
  if (news.phase.empty()) return;
  on_progress_(to_python(Progress{news.phase, news.path, news.done_bytes, news.total_bytes}));
}

void Watch::report_too_late(const std::exception_ptr& raised) {
  try {
    std::rethrow_exception(raised);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    error.discard_as_unraisable("lmprep, whose job had published its outputs already");
  }
}

}  // namespace lmprep::python
