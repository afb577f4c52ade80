#include "base/pages.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kSmallestMapping = 128 * kKiB;
constexpr std::size_t kHugePage = 2 * kMiB;
constexpr std::align_val_t kCacheLine{64};

char* map_anonymous(std::size_t bytes) {
  void* data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(data);
}

// Older kernels do not align a mapping to a huge page, so map one more and trim.
char* map_huge(std::size_t bytes) {
  char* mapping = map_anonymous(bytes + kHugePage);
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapping) % kHugePage;
  if (lead != 0) ::munmap(mapping, lead);
  ::munmap(mapping + lead + bytes, kHugePage - lead);
  ::madvise(mapping + lead, bytes, MADV_HUGEPAGE);
  return mapping + lead;
}

}  // namespace

Pages::Pages(std::size_t bytes) : size_(bytes) {
  if (bytes < kSmallestMapping) {
    data_ = std::memset(::operator new(bytes, kCacheLine), 0, bytes);
  } else if (bytes < kHugePage) {
    data_ = map_anonymous(bytes);
  } else {
    size_ = divide_up(bytes, kHugePage) * kHugePage;
    data_ = map_huge(size_);
  }
}

Pages::~Pages() {
  if (size_ < kSmallestMapping) {
    ::operator delete(data_, kCacheLine);
  } else {
    ::munmap(data_, size_);
  }
}

void Pages::discard() {
  if (size_ >= kSmallestMapping) ::madvise(data_, size_, MADV_DONTNEED);
}

}  // namespace lmprep
