#include "run/memory_gate.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "support.hpp"

namespace lmprep::testing {
namespace {

TEST_CASE("a gate admits what fits together, and anything that is alone") {
  MemoryGate gate(100);
  {
    const MemoryGate::Lease first = gate.admit(60, {});
    const MemoryGate::Lease second = gate.admit(40, {});
    CHECK((first && second));
  }
  CHECK(gate.admit(1000, {}) != nullptr);
  CHECK(gate.admit(100, {}) != nullptr);
}

TEST_CASE("threads: a stop wakes whoever waits at a gate") {
  MemoryGate gate(100);
  const MemoryGate::Lease held = gate.admit(60, {});
  std::optional<Error> outcome;
  std::jthread waiter(
      [&](const std::stop_token& stop) { outcome = error_of([&] { gate.admit(41, stop); }); });
  waiter.request_stop();
  waiter.join();
  CHECK((outcome && outcome->kind() == ErrorKind::stopped));
  CHECK(gate.admit(40, {}) != nullptr);  // the waiter has leased nothing
}

TEST_CASE("threads: leases never add up to more than a gate holds") {
  constexpr std::uint64_t kCapacity = 100;
  MemoryGate gate(kCapacity);
  std::atomic<std::uint64_t> in_use = 0;
  std::atomic<int> excesses = 0;
  std::vector<std::jthread> workers;
  for (const std::uint64_t bytes : {30U, 50U, 60U, 100U, 250U}) {
    workers.emplace_back([&, bytes] {
      for (int turn = 0; turn < 50; ++turn) {
        const MemoryGate::Lease lease = gate.admit(bytes, {});
        const std::uint64_t others = in_use.fetch_add(bytes);
        if (others != 0 && others + bytes > kCapacity) ++excesses;
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        in_use -= bytes;
      }
    });
  }
  workers.clear();
  CHECK(excesses == 0);
}

}  // namespace
}  // namespace lmprep::testing
