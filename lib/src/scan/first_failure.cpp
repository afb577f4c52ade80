#include "scan/first_failure.hpp"

#include "base/bytes.hpp"

namespace lmprep {

void FirstFailure::enter(std::size_t stream) {
  const std::scoped_lock lock(mutex_);
  awaited_.insert(stream);
}

void FirstFailure::leave(std::size_t stream) {
  const std::scoped_lock lock(mutex_);
  awaited_.erase(stream);
  stop_if_settled();
}

bool FirstFailure::may_go_on(std::size_t stream, std::uint64_t extra_bytes) const {
  constexpr std::uint64_t kMostExtraBytes = 16 * kMiB;
  if (!has_failed()) return true;
  return stream < stream_ && extra_bytes <= kMostExtraBytes;
}

void FirstFailure::note(std::size_t stream) {
  const std::scoped_lock lock(mutex_);
  // What is thrown after the stop is only its echo.
  const bool is_echo = has_failed() && stop_.stop_requested();
  if (is_echo || stream >= stream_) return;
  stream_ = stream;
  failure_ = std::current_exception();
  stop_if_settled();
}

void FirstFailure::stop_if_settled() {
  const bool awaits_earlier = !awaited_.empty() && *awaited_.begin() < stream_;
  if (has_failed() && !awaits_earlier) stop_.request_stop();
}

void FirstFailure::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace lmprep
