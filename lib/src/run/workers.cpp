#include "run/workers.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "base/stop.hpp"
#include "lmprep/job.hpp"

namespace lmprep {
namespace {

/// Last in, first out, so that the buffers in use are few and still in a cache. A worker prefers a slot that
/// it had before, since that cache is then its own.
class FreeSlots {
 public:
  explicit FreeSlots(std::size_t count) : slots_(count), takers_(count, kNobody) {
    std::iota(slots_.begin(), slots_.end(), 0);
  }

  std::size_t take(std::size_t worker) {
    const std::scoped_lock lock(mutex_);
    auto found = latest_of(worker);
    if (found == slots_.rend()) found = latest_of(kNobody);
    if (found == slots_.rend()) found = slots_.rbegin();
    const std::size_t slot = *found;
    slots_.erase(std::prev(found.base()));
    takers_[slot] = worker;
    return slot;
  }
  void give_back(std::size_t slot) {
    const std::scoped_lock lock(mutex_);
    slots_.push_back(slot);
  }

 private:
  static constexpr std::size_t kNobody = SIZE_MAX;

  std::vector<std::size_t>::reverse_iterator latest_of(std::size_t worker) {
    const auto is_own = [&](std::size_t slot) { return takers_[slot] == worker; };
    return std::find_if(slots_.rbegin(), slots_.rend(), is_own);
  }

  std::mutex mutex_;
  std::vector<std::size_t> slots_;   ///< In the order in which they came back.
  std::vector<std::size_t> takers_;  ///< By slot, the worker that had it last.
};

}  // namespace

ThreadAllowance::ThreadAllowance(int threads)
    : control_(std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism,
                                                     static_cast<std::size_t>(std::max(threads, 1)))) {}

class Workers::Arena : public tbb::task_arena {
  using tbb::task_arena::task_arena;
};

Workers::Workers(int count, std::stop_token stop)
    : size_(static_cast<std::size_t>(count)),
      stop_(std::move(stop)),
      arena_(std::make_unique<Arena>(count)) {}

Workers::~Workers() = default;

int Workers::allowed() {
  return static_cast<int>(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

std::size_t Workers::current() {
  return static_cast<std::size_t>(tbb::this_task_arena::current_thread_index());
}

void Workers::enter(const std::function<void()>& region) {
  const bool outermost = depth_++ == 0;
  const auto start = Clock::now();
  try {
    arena_->execute(region);
  } catch (...) {
    --depth_;
    throw;
  }
  --depth_;
  if (outermost) parallel_time_ += Clock::now() - start;
  // A region that an outer one cancels just returns, which must not pass for success.
  if (!outermost && tbb::is_current_task_group_canceling()) throw Error(ErrorKind::stopped, "cancelled");
}

void Workers::for_each(std::size_t count, const std::function<void(std::size_t)>& body) {
  // A shared counter hands out the items, so that files are written from front to back.
  std::atomic<std::size_t> next = 0;
  enter([&] {
    tbb::task_group_context context(depth_ == 1 ? tbb::task_group_context::isolated
                                                : tbb::task_group_context::bound);
    const auto take_items = [&](std::size_t /*worker*/) {
      for (std::size_t i = 0; !context.is_group_execution_cancelled() && (i = next++) < count;) {
        throw_if_stopped(stop_);
        body(i);
      }
    };
    tbb::parallel_for(std::size_t{0}, std::min(count, size_), take_items, tbb::simple_partitioner(), context);
  });
}

ParallelFor Workers::loop() {
  return [this](std::size_t count, const std::function<void(std::size_t)>& body) { for_each(count, body); };
}

void Workers::run(const Stages& stages) {
  FreeSlots free(stages.slots);
  const auto count_as_ordered = [&](Clock::time_point start) {
    if (stages.is_longest) ordered_ticks_ += (Clock::now() - start).count();
  };
  const auto claim = [&](tbb::flow_control& flow) {
    throw_if_stopped(stop_);
    const auto start = Clock::now();
    const std::size_t slot = free.take(current());
    if (!stages.claim(slot)) flow.stop();
    count_as_ordered(start);
    return slot;
  };
  const auto work = [&](std::size_t slot) {
    stages.work(slot);
    return slot;
  };
  const auto order = [&](std::size_t slot) {
    const auto start = Clock::now();
    stages.order(slot);
    count_as_ordered(start);
    return slot;
  };
  const auto finish = [&](std::size_t slot) {
    if (stages.finish) stages.finish(slot);
    free.give_back(slot);
  };
  enter([&] {
    using tbb::filter_mode;
    // Isolated at the top, or a caller's own task group could cancel the job without an error.
    tbb::task_group_context context(depth_ == 1 ? tbb::task_group_context::isolated
                                                : tbb::task_group_context::bound);
    tbb::parallel_pipeline(
        stages.slots,
        tbb::make_filter<void, std::size_t>(filter_mode::serial_in_order, claim) &
            tbb::make_filter<std::size_t, std::size_t>(filter_mode::parallel, work) &
            tbb::make_filter<std::size_t, std::size_t>(filter_mode::serial_in_order, order) &
            tbb::make_filter<std::size_t, void>(filter_mode::parallel, finish),
        context);
  });
}

}  // namespace lmprep
