#include "io/read_ahead.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <stdexcept>
#include <thread>

namespace lmprep::testing {
namespace {

/// Gives so many chunks of ten bytes, and then fails.
class FailingChunks : public ChunkReader {
 public:
  FailingChunks(std::size_t count, std::atomic<std::size_t>& given) : count_(count), given_(given) {}

  bool claim(TextChunk& chunk) override {
    if (given_ == count_) throw std::runtime_error("damaged");
    chunk.buffer.append(std::string_view("0123456789"));
    chunk.number = given_++;
    return true;
  }
  void load(TextChunk& /*chunk*/) const override {}

 private:
  std::size_t count_;
  std::atomic<std::size_t>& given_;
};

TEST_CASE("reading ahead is bounded, keeps the order, and fails in its turn") {
  constexpr std::size_t kChunks = 2000;
  std::atomic<std::size_t> given = 0;
  ReadAhead reader(std::make_unique<FailingChunks>(kChunks, given), 30);
  reader.restock();
  CHECK(given == 3);

  const std::jthread other([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield()) reader.restock();
  });
  TextChunk chunk;
  std::size_t in_order = 0;
  while (in_order < kChunks && reader.claim(chunk) && chunk.number == in_order) ++in_order;
  CHECK(in_order == kChunks);
  CHECK_THROWS_WITH(reader.claim(chunk), "damaged");
}

}  // namespace
}  // namespace lmprep::testing
