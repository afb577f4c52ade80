#include "watch.hpp"

#include <utility>

#include "convert.hpp"

namespace lmprep::python {

Watch::Watch(nb::object on_progress) : on_progress_(std::move(on_progress)) {
  monitor_.stop = stop_.get_token();
  monitor_.on_warning = [this](const Message& warning) {
    const std::scoped_lock lock(mutex_);
    news_.warnings.push_back(warning);
  };
  if (on_progress_.is_none()) return;
  monitor_.on_progress = [this](const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    news_ = {std::move(news_.warnings), std::string(progress.phase), std::string(progress.path),
             progress.done_bytes, progress.total_bytes};
  };
}

void Watch::supervise(const std::function<bool()>& wait) {
  const auto has_ended = [&] {
    const nb::gil_scoped_release unlocked;
    return wait();
  };
  try {
    while (!has_ended()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      deliver_news();
    }
  } catch (const std::exception&) {
    stop_.request_stop();
    while (!has_ended()) {
    }
    throw;
  }
  deliver_news();
}

void Watch::deliver_news() {
  const News news = [&] {
    const std::scoped_lock lock(mutex_);
    return std::exchange(news_, {});
  }();
  for (const Message& warning : news.warnings) {
    constexpr int kTheWrappersCaller = 2;
    const nb::object category = nb::module_::import_("lmprep.errors").attr("DataWarning");
    if (PyErr_WarnEx(category.ptr(), to_string(warning).c_str(), kTheWrappersCaller) != 0)
      throw nb::python_error();
  }
  if (news.phase.empty()) return;
  const nb::object progress = nb::module_::import_("lmprep.reports").attr("Progress");
  on_progress_(progress(to_str(news.phase), to_str(news.path), news.done_bytes, news.total_bytes));
}

}  // namespace lmprep::python
