// Memory for batches of one shape.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

namespace lmprep {

/// Keeps the blocks of a few finished batches for the next ones. malloc would often hand their pages back to
/// the kernel, and faulting them in again costs more than filling them.
///
/// Thread-safe. It has no lock, which a fork could leave locked. Make it with std::make_shared.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  explicit BlockPool(std::size_t block_bytes) : block_bytes_(block_bytes) {}
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool() {
    for (const std::atomic<void*>& spare : spares_) ::operator delete(spare.load());
  }

  /// Uninitialised. A block of any other size than the pool's is not kept.
  std::shared_ptr<void> take(std::size_t bytes) {
    if (bytes != block_bytes_) return {::operator new(bytes), [](void* block) { ::operator delete(block); }};
    return {spare_or_new(), [pool = shared_from_this()](void* block) { pool->keep(block); }};
  }

 private:
  void* spare_or_new() {
    for (std::atomic<void*>& spare : spares_) {
      if (void* const block = spare.exchange(nullptr)) return block;
    }
    return ::operator new(block_bytes_);
  }

  /// The latest block comes first, since the caches still hold it.
  void keep(void* block) {
    for (std::atomic<void*>& spare : spares_) {
      block = spare.exchange(block);
      if (block == nullptr) return;
    }
    ::operator delete(block);
  }

  std::size_t block_bytes_;
  std::array<std::atomic<void*>, 4> spares_ = {};
};

/// The arrays of one batch, uninitialised and in one block.
class BatchMemory {
 public:
  /// For arrays of `cells` values each, whose values take `bytes_per_cell` together.
  BatchMemory(BlockPool& pool, std::size_t cells, std::size_t bytes_per_cell)
      : cells_(cells), block_(pool.take(cells * bytes_per_cell)), next_(block_.get()) {}

  /// The next array. Those of wider values must come first.
  template <class Value>
  std::span<Value> take() {
    const std::span<Value> array(static_cast<Value*>(next_), cells_);
    next_ = array.data() + cells_;
    return array;
  }
  const std::shared_ptr<void>& block() const { return block_; }

 private:
  std::size_t cells_;
  std::shared_ptr<void> block_;
  void* next_;
};

}  // namespace lmprep
