#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <mutex>

#include "io/chunk_reader.hpp"

namespace lmprep {

/// Keeps a stock of another reader's chunks, for one that decodes in bursts, as Parquet does a page at a
/// time. Without a stock, all other workers would idle during each burst. It has no thread of its own.
class ReadAhead : public ChunkReader {
 public:
  ReadAhead(std::unique_ptr<ChunkReader> source, std::size_t stock_bytes)
      : source_(std::move(source)), wanted_bytes_(stock_bytes) {}

  /// A failure of restock() is thrown here, in its turn.
  bool claim(TextChunk& chunk) override;
  void load(TextChunk& chunk) const override { source_->load(chunk); }

  /// Thread-safe, also beside claim(). Returns at once if another thread is reading.
  void restock();

 private:
  bool take(TextChunk& chunk);
  bool wants_more();
  void read_one();

  std::mutex reading_;
  std::unique_ptr<ChunkReader> source_;
  bool has_ended_ = false;
  std::exception_ptr failure_;

  std::mutex stocking_;
  std::deque<TextChunk> stock_;
  std::size_t stock_bytes_ = 0;
  std::size_t wanted_bytes_;
};

}  // namespace lmprep
