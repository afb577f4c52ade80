#pragma once

#include <optional>
#include <string_view>

#include "base/arena.hpp"
#include "base/buffer.hpp"
#include "io/staging.hpp"
#include "run/spill_room.hpp"

namespace lmprep {

/// One worker's records, kept for a later pass: in memory while there is room, then in a temporary
/// file. A file of its own, because writes to a shared one take turns.
class Spill {
 public:
  struct Place {
    const char* memory = nullptr;
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  Spill(Staging& staging, SpillRoom& room) : staging_(staging), room_(room) {}
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;
  ~Spill() { room_.give_back(memory_taken_); }

  /// Stores the `size` bytes that `fill` writes to the address it gets, which is 8-byte aligned.
  template <class Fill>
  Place add(std::size_t size, Fill fill) {
    size = divide_up(size, 8) * 8;
    if (room_.take(size)) {
      memory_taken_ += size;
      char* memory = arena_.allocate(size);
      fill(memory);
      return {memory, 0, size};
    }
    outgoing_.resize(size);
    fill(outgoing_.data());
    if (!file_) file_ = staging_.create_temporary();
    file_->write_at(file_size_, bytes_of(outgoing_));
    file_size_ += size;
    return {nullptr, file_size_ - size, size};
  }

  /// After the last add(). Nothing else reports a write that a network file system failed later.
  void finish_writing() const {
    if (file_) file_->flush();
  }

  /// The record's address, perhaps in `scratch`. Thread-safe.
  const char* read(const Place& place, Buffer<char>& scratch) const {
    if (place.memory != nullptr) return place.memory;
    scratch.resize(place.size);
    file_->read_at(place.offset, scratch);
    return scratch.data();
  }

 private:
  Staging& staging_;
  SpillRoom& room_;
  std::size_t memory_taken_ = 0;
  Arena arena_;
  Buffer<char> outgoing_;
  std::optional<os::File> file_;
  std::uint64_t file_size_ = 0;
};

}  // namespace lmprep
