// How one pass hands more than fits in memory to later ones: as blocks of bytes on numbered channels.
//
// A job that runs whole has a LocalExchange, and the tasks of a sharded one have their stage files. The
// passes see only a sink and a source, and so are the same for both.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "output/spill.hpp"

namespace lmprep {

/// Thread-safe, as is a source.
class BlockSink {
 public:
  virtual ~BlockSink() = default;
  /// A channel's blocks are listed by their `order`, and those with the same one as they came.
  virtual void add(std::size_t channel, std::uint64_t order, std::string_view bytes) = 0;
};

struct Block {
  std::uint64_t order = 0;
  std::uint64_t bytes = 0;
  /// The rest is the source's own.
  std::uint64_t place = 0;
  std::uint64_t checksum = 0;
  std::uint64_t sender = 0;
};

/// Where a thread reads blocks. It serves one source only.
struct BlockBuffer {
  Buffer<char> bytes;
  std::optional<os::File> file;
  std::uint64_t sender = 0;
};

class BlockSource {
 public:
  virtual ~BlockSource() = default;
  virtual std::vector<Block> list(std::size_t channel) const = 0;
  /// The bytes are aligned to eight, and valid until `buffer` is used again.
  virtual std::string_view read(const Block& block, BlockBuffer& buffer) const = 0;

  /// For a channel that has one block.
  std::string read_only_block(std::size_t channel) const;
};

/// Keeps blocks in memory while the job has room, and then in a temporary file.
class LocalExchange : public BlockSink, public BlockSource {
 public:
  LocalExchange(Staging& staging, SpillRoom& room) : spill_(staging, room) {}

  void add(std::size_t channel, std::uint64_t order, std::string_view bytes) override;
  /// Between the last add() and the first list().
  void finish_writing() const { spill_.finish_writing(); }
  std::vector<Block> list(std::size_t channel) const override;
  std::string_view read(const Block& block, BlockBuffer& buffer) const override;

 private:
  struct Kept {
    std::uint64_t order;
    std::uint64_t bytes;
    Spill::Place place;
  };

  std::mutex mutex_;
  Spill spill_;
  std::vector<std::vector<Kept>> channels_;
};

/// Sends plain values, a block at a time. For one thread.
template <class T>
class RecordSender {
 public:
  RecordSender(BlockSink& sink, std::size_t channel, std::uint64_t order = 0)
      : sink_(sink), channel_(channel), order_(order) {}

  void add(const T& record) {
    waiting_.push_back(record);
    if (waiting_.size() >= 256 * kKiB / sizeof(T)) flush();
  }
  /// After the last add().
  void flush() {
    if (!waiting_.empty()) sink_.add(channel_, order_, bytes_of(waiting_));
    waiting_.clear();
  }

 private:
  BlockSink& sink_;
  std::size_t channel_;
  std::uint64_t order_;
  std::vector<T> waiting_;
};

/// The values of all blocks of a channel, in order. For one thread.
template <class T>
class RecordReceiver {
 public:
  RecordReceiver(const BlockSource& source, std::size_t channel)
      : source_(source), blocks_(source.list(channel)) {}

  std::optional<T> next() {
    while (unread_.empty()) {
      if (taken_ == blocks_.size()) return std::nullopt;
      unread_ = source_.read(blocks_[taken_++], buffer_);
    }
    const T record = load<T>(unread_.data());
    unread_.remove_prefix(sizeof(T));
    return record;
  }
  /// Of the block that the last value came from.
  std::uint64_t order() const { return blocks_[taken_ - 1].order; }

 private:
  const BlockSource& source_;
  std::vector<Block> blocks_;
  std::size_t taken_ = 0;
  BlockBuffer buffer_;
  std::string_view unread_;
};

}  // namespace lmprep
