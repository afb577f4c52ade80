#include "io/byte_stream.hpp"

#include <fmt/core.h>

#include "base/bytes.hpp"
#include "base/stop.hpp"

namespace lmprep {
namespace {

class RangeStream : public ByteStream {
 public:
  RangeStream(FileRange range, std::stop_token stop) : range_(std::move(range)), stop_(std::move(stop)) {}

  std::size_t read_some(std::span<char> out) override {
    throw_if_stopped(stop_);
    out = out.first(std::min<std::uint64_t>(out.size(), range_.size() - position_));
    if (out.empty()) range_.check_unchanged();
    range_.read_at(position_, out);
    position_ += out.size();
    return out.size();
  }
  std::uint64_t stored_bytes_read() const override { return position_; }

 private:
  FileRange range_;
  std::stop_token stop_;
  std::uint64_t position_ = 0;
};

class MemoryStream : public ByteStream {
 public:
  explicit MemoryStream(std::string_view bytes) : bytes_(bytes) {}

  std::size_t read_some(std::span<char> out) override {
    const std::size_t got = bytes_.copy(out.data(), out.size(), position_);
    position_ += got;
    return got;
  }
  std::uint64_t stored_bytes_read() const override { return position_; }

 private:
  std::string_view bytes_;
  std::size_t position_ = 0;
};

class PipeStream : public ByteStream {
 public:
  PipeStream(os::File file, std::stop_token stop) : file_(std::move(file)), stop_(std::move(stop)) {}

  std::size_t read_some(std::span<char> out) override {
    const std::size_t got = file_.read_some(out, stop_);
    position_ += got;
    return got;
  }
  std::uint64_t stored_bytes_read() const override { return position_; }

 private:
  os::File file_;
  std::stop_token stop_;
  std::uint64_t position_ = 0;
};

}  // namespace

std::size_t BufferedStream::read_source(std::span<char> out) {
  const std::size_t got = ended_ ? 0 : source_->read_some(out);
  ended_ = got == 0;
  return got;
}

void BufferedStream::fetch(std::size_t at_most) {
  const std::string_view kept = buffered();
  if (!kept.empty()) std::memmove(buffer_.data(), kept.data(), kept.size());
  begin_ = 0;
  buffer_.resize(kept.size());
  buffer_.reserve(kept.size() + at_most);
  buffer_.extend(read_source({buffer_.end(), at_most}));
}

std::string_view BufferedStream::peek(std::size_t at_least) {
  while (buffered().size() < at_least && !ended_) fetch(at_least - buffered().size());
  return buffered();
}

std::string_view BufferedStream::next_block() {
  if (buffered().empty()) fetch(64 * kKiB);
  return buffered();
}

std::size_t BufferedStream::read(std::span<char> out) {
  std::size_t filled = buffered().copy(out.data(), out.size());
  consume(filled);
  while (filled < out.size() && !ended_) filled += read_source(out.subspan(filled));
  return filled;
}

FileRange::FileRange(os::File file)
    : file_(std::make_shared<os::File>(std::move(file))),
      file_size_(file_->status().size),
      size_(file_size_) {}

FileRange FileRange::part(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) {
    throw Error(ErrorKind::data, "the file is truncated; fetch it again", file_->name());
  }
  FileRange range = *this;
  range.offset_ += offset;
  range.size_ = size;
  return range;
}

void FileRange::for_each_piece(
    const ParallelFor& parallel_for,
    const std::function<void(std::uint64_t offset, std::string_view bytes)>& visit) const {
  const Slices slices{size_, 8 * kMiB};
  parallel_for(slices.count(), [&](std::size_t slice) {
    Buffer<char> buffer;
    for (std::size_t offset = slices.begin(slice); offset < slices.end(slice); offset += buffer.size()) {
      buffer.resize(std::min(256 * kKiB, slices.end(slice) - offset));
      read_at(offset, buffer);
      visit(offset, bytes_of(buffer));
    }
  });
}

void FileRange::check_unchanged() const {
  const std::uint64_t now = file_->status().size;
  if (now == file_size_) return;
  throw Error(
      ErrorKind::data,
      fmt::format("the file changed size while it was read ({} to {} bytes); run again once it is complete",
                  file_size_, now),
      file_->name());
}

std::string read_file(const std::string& path) {
  const FileRange file(os::File::open(path));
  std::string bytes(file.size(), '\0');
  file.read_at(0, bytes);
  return bytes;
}

BufferedStream stream_memory(std::string_view bytes) {
  return BufferedStream(std::make_unique<MemoryStream>(bytes));
}

BufferedStream stream_range(FileRange range, std::stop_token stop) {
  return BufferedStream(std::make_unique<RangeStream>(std::move(range), std::move(stop)));
}

BufferedStream stream_pipe(os::File file, std::stop_token stop) {
  return BufferedStream(std::make_unique<PipeStream>(std::move(file), std::move(stop)));
}

}  // namespace lmprep
