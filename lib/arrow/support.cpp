#include "support.hpp"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

namespace lmprep::arrow_module {
namespace {

// Parquet's code rewraps a Status on its way out, so these two are known by their words.
constexpr std::string_view kPastLimit = "a block is larger than the memory";
constexpr std::string_view kNoMemory = "malloc has failed";

class BoundedPool : public arrow::MemoryPool {
 public:
  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    if (size > physical_memory_) return arrow::Status::CapacityError(kPastLimit);
    return named(system_->Allocate(size, alignment, out));
  }
  arrow::Status Reallocate(std::int64_t old_size, std::int64_t size, std::int64_t alignment,
                           std::uint8_t** block) override {
    if (size > physical_memory_) return arrow::Status::CapacityError(kPastLimit);
    return named(system_->Reallocate(old_size, size, alignment, block));
  }
  void Free(std::uint8_t* block, std::int64_t size, std::int64_t alignment) override {
    system_->Free(block, size, alignment);
  }
  std::int64_t bytes_allocated() const override { return system_->bytes_allocated(); }
  std::int64_t total_bytes_allocated() const override { return system_->total_bytes_allocated(); }
  std::int64_t num_allocations() const override { return system_->num_allocations(); }
  std::string backend_name() const override { return system_->backend_name(); }

 private:
  static arrow::Status named(const arrow::Status& status) {
    return status.IsOutOfMemory() ? arrow::Status::OutOfMemory(kNoMemory) : status;
  }

  arrow::MemoryPool* system_ = arrow::system_memory_pool();
  std::int64_t physical_memory_ = std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
};

class Cursor : public arrow::io::RandomAccessFile {
 public:
  explicit Cursor(Bytes bytes) : bytes_(std::move(bytes)) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override { return size(); }
  arrow::Status Seek(std::int64_t position) override {
    if (position < 0 || position > size()) return arrow::Status::IOError("an offset lies outside the file");
    position_ = position;
    return {};
  }

  arrow::Result<std::int64_t> Read(std::int64_t wanted, void* out) override {
    const std::int64_t count = available(wanted);
    const std::span<char> target(static_cast<char*>(out), static_cast<std::size_t>(count));
    if (count != 0 && !bytes_.read(static_cast<std::uint64_t>(position_), target))
      return arrow::Status::IOError("reading has failed");
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t wanted) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(available(wanted), bounded_pool()));
    ARROW_RETURN_NOT_OK(Read(wanted, buffer->mutable_data()));
    return buffer;
  }

 private:
  std::int64_t size() const { return static_cast<std::int64_t>(bytes_.size); }
  std::int64_t available(std::int64_t wanted) const {
    return std::clamp<std::int64_t>(wanted, 0, size() - position_);
  }

  Bytes bytes_;
  std::int64_t position_ = 0;
};

}  // namespace

void throw_failure(const std::string& message) {
  if (message.find(kPastLimit) != std::string::npos) throw std::length_error(message);
  if (message.find(kNoMemory) != std::string::npos) throw std::bad_alloc();
  throw std::runtime_error(message);
}

arrow::MemoryPool* bounded_pool() {
  static auto* const pool = new BoundedPool;  // never destroyed, as a batch may be released at exit
  return pool;
}

std::shared_ptr<arrow::io::RandomAccessFile> make_cursor(Bytes bytes) {
  return std::make_shared<Cursor>(std::move(bytes));
}

// To Arrow this stream never ends, so it is the library's callback that reports a cut within a message.
std::shared_ptr<arrow::io::InputStream> make_stream(Bytes bytes) {
  bytes.size = INT64_MAX;
  return make_cursor(std::move(bytes));
}

// Arrow decodes the first file's data by the last one's footer, and often succeeds. The bytes that this
// footer does not account for are as many as lie before the last file, and a few more if its writer left
// gaps. So the seam is at most that far in.
void refuse_joined_files(const Bytes& bytes, std::uint64_t described_bytes, std::string_view seam) {
  constexpr std::uint64_t kLargestGap = std::uint64_t{1} << 20;
  if (described_bytes >= bytes.size) return;
  const std::uint64_t end = std::min(bytes.size - described_bytes + seam.size(), bytes.size);
  const std::uint64_t begin = end > kLargestGap ? end - kLargestGap : 1;  // the file's own start is no seam
  if (read_bytes(bytes, begin, end - begin).find(seam) != std::string::npos)
    throw_failure("it is several files joined into one; give each as an input of its own");
}

std::string read_bytes(const Bytes& bytes, std::uint64_t offset, std::size_t size) {
  std::string read(size, '\0');
  if (!bytes.read(offset, read)) throw_failure("reading has failed");
  return read;
}

}  // namespace lmprep::arrow_module
