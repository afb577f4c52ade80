#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/buffer.hpp"
#include "base/parallel_for.hpp"
#include "io/os.hpp"

namespace lmprep {

/// Bytes in order, for one thread at a time.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// `out` is not empty. Returns 0 only at the true end: damage and truncation throw.
  virtual std::size_t read_some(std::span<char> out) = 0;
  /// How many of the bytes as stored have been used, for progress.
  virtual std::uint64_t stored_bytes_read() const = 0;
  /// The memory that decoding takes, once the first byte has been read.
  virtual std::uint64_t window_bytes() const { return 0; }
};

/// A stream that one can look ahead in.
class BufferedStream {
 public:
  explicit BufferedStream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}

  /// The next bytes: `at_least` or more of them, unless the stream ends first.
  std::string_view peek(std::size_t at_least);
  /// The bytes at hand, or a good amount of new ones if there are none. Empty at the end.
  std::string_view next_block();
  void consume(std::size_t bytes) { begin_ += bytes; }
  /// Fills `out`, unless the stream ends first.
  std::size_t read(std::span<char> out);

  const ByteStream& source() const { return *source_; }

 private:
  std::string_view buffered() const { return {buffer_.data() + begin_, buffer_.size() - begin_}; }
  std::size_t read_source(std::span<char> out);
  void fetch(std::size_t at_most);

  std::unique_ptr<ByteStream> source_;
  Buffer<char> buffer_;
  std::size_t begin_ = 0;
  bool ended_ = false;
};

/// Bytes of a regular file that must not change size. Copies share the open file; all is thread-safe.
class FileRange {
 public:
  explicit FileRange(os::File file);

  std::uint64_t size() const { return size_; }
  FileRange part(std::uint64_t offset, std::uint64_t size) const;
  void read_at(std::uint64_t offset, std::span<char> out) const { file_->read_at(offset_ + offset, out); }
  void for_each_piece(const ParallelFor& parallel_for,
                      const std::function<void(std::uint64_t offset, std::string_view bytes)>& visit) const;
  auto identity() const { return file_->status().identity; }
  /// Throws if the file has grown or shrunk since it was opened.
  void check_unchanged() const;

 private:
  std::shared_ptr<const os::File> file_;
  std::uint64_t file_size_;
  std::uint64_t offset_ = 0;
  std::uint64_t size_;
};

/// All of a regular file.
std::string read_file(const std::string& path);

/// `bytes` must outlive the stream.
BufferedStream stream_memory(std::string_view bytes);
BufferedStream stream_range(FileRange range, std::stop_token stop);
BufferedStream stream_pipe(os::File file, std::stop_token stop);

}  // namespace lmprep
