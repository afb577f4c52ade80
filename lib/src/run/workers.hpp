// All that lmprep asks of oneTBB: a loop and a pipeline, in an arena of their own.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "base/parallel_for.hpp"

namespace lmprep {

using Clock = std::chrono::steady_clock;

/// Items pass through four stages. An item is a slot number below `slots`, which the caller uses to
/// index its buffers; a slot is used again when its item has left the last stage.
struct Stages {
  std::size_t slots = 1;
  std::function<bool(std::size_t slot)> claim;   ///< One at a time. Returns false at the end.
  std::function<void(std::size_t slot)> work;    ///< In parallel.
  std::function<void(std::size_t slot)> order;   ///< One at a time, in the order of the claims.
  std::function<void(std::size_t slot)> finish;  ///< In parallel. May be empty.
  /// False if a longer pipeline runs beside this one, whose ordered stages alone count as serial time.
  bool is_longest = true;
};

/// A job's threads. Loops and pipelines may nest. The first exception cancels the rest and is rethrown.
class Workers {
 public:
  Workers(int count, std::stop_token stop);
  ~Workers();

  /// The most threads that oneTBB will run in this process.
  static int allowed();

  std::size_t size() const { return size_; }
  /// The calling thread's number, below size().
  static std::size_t current();

  void for_each(std::size_t count, const std::function<void(std::size_t)>& body);
  ParallelFor loop();
  void run(const Stages& stages);

  /// Wall time in loops and pipelines, less the time in pipelines' ordered stages.
  Clock::duration parallel_time() const { return parallel_time_ - Clock::duration(ordered_ticks_); }

 private:
  class Arena;

  void enter(const std::function<void()>& region);

  std::size_t size_;
  std::stop_token stop_;
  std::unique_ptr<Arena> arena_;
  std::atomic<int> depth_ = 0;
  Clock::duration parallel_time_{};
  std::atomic<Clock::rep> ordered_ticks_ = 0;
};

/// A value for each worker, made by the worker that first needs it.
template <class T>
class PerWorker {
 public:
  using Make = std::function<std::unique_ptr<T>()>;

  PerWorker(const Workers& workers, Make make) : make_(std::move(make)), values_(workers.size()) {}
  explicit PerWorker(const Workers& workers) : PerWorker(workers, [] { return std::make_unique<T>(); }) {}

  /// Must not be held across a nested loop or pipeline, in which this thread may run other items.
  T& local() {
    std::unique_ptr<T>& value = values_[Workers::current()];
    if (!value) value = make_();
    return *value;
  }

  /// Frees the calling worker's value. It gets a new one when it next asks.
  void drop_local() { values_[Workers::current()].reset(); }

  template <class Visit>
  void visit(Visit visit) const {
    for (const auto& value : values_) {
      if (value) visit(*value);
    }
  }

  /// Visits and frees the values in parallel.
  template <class Visit>
  void drain(Workers& workers, Visit visit) {
    workers.for_each(values_.size(), [&](std::size_t i) {
      if (const std::unique_ptr<T> value = std::move(values_[i])) visit(*value);
    });
  }

 private:
  Make make_;
  std::vector<std::unique_ptr<T>> values_;
};

}  // namespace lmprep
