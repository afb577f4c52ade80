#include "run/memory_gate.hpp"

#include "base/stop.hpp"

namespace lmprep {

MemoryGate::Lease MemoryGate::admit(std::uint64_t bytes, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  released_.wait(lock, stop, [&] { return leased_ == 0 || leased_ + bytes <= capacity_; });
  throw_if_stopped(stop);
  leased_ += bytes;
  return {this, {bytes}};
}

void MemoryGate::Release::operator()(MemoryGate* gate) const {
  const std::scoped_lock lock(gate->mutex_);
  gate->leased_ -= bytes;
  gate->released_.notify_all();
}

}  // namespace lmprep
