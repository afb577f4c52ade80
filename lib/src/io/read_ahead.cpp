#include "io/read_ahead.hpp"

#include <utility>

namespace lmprep {

bool ReadAhead::claim(TextChunk& chunk) {
  if (take(chunk)) return true;
  const std::scoped_lock lock(reading_);
  if (take(chunk)) return true;
  if (!has_ended_) read_one();
  if (take(chunk)) return true;
  if (failure_) std::rethrow_exception(failure_);
  return false;
}

void ReadAhead::restock() {
  const std::unique_lock lock(reading_, std::try_to_lock);
  while (lock && !has_ended_ && wants_more()) read_one();
}

bool ReadAhead::take(TextChunk& chunk) {
  const std::scoped_lock lock(stocking_);
  if (stock_.empty()) return false;
  TextChunk& next = stock_.front();
  chunk.buffer.clear();
  if (next.buffer.empty()) std::swap(next.buffer, chunk.buffer);  // so that the caller's memory serves again
  chunk = std::move(next);
  stock_.pop_front();
  stock_bytes_ -= chunk.bytes();
  return true;
}

bool ReadAhead::wants_more() {
  const std::scoped_lock lock(stocking_);
  return stock_bytes_ < wanted_bytes_;
}

void ReadAhead::read_one() {
  try {
    TextChunk chunk;
    has_ended_ = !source_->claim(chunk);
    if (has_ended_) return;
    const std::scoped_lock lock(stocking_);
    stock_bytes_ += stock_.emplace_back(std::move(chunk)).bytes();
  } catch (...) {
    has_ended_ = true;
    failure_ = std::current_exception();
  }
}

}  // namespace lmprep
