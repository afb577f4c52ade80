#include "io/mapped_writes.hpp"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace lmprep::os {
namespace {

/// MADV_POPULATE_WRITE, which older headers lack. Kernels before 5.14 refuse it.
constexpr int kPopulateForWriting = 23;

bool overwrites_in_place(const File& file) {
  struct statfs system {};
  if (::fstatfs(file.descriptor(), &system) != 0) return false;
  return system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
         system.f_type == TMPFS_MAGIC;
}

bool addresses_are_limited() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace

std::unique_ptr<MappedWrites> MappedWrites::of(const File& file, std::uint64_t bytes) {
  if (!overwrites_in_place(file) || addresses_are_limited()) return nullptr;
  void* address = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (address == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  ::madvise(address, bytes, MADV_HUGEPAGE);
  return std::make_unique<MappedWrites>(std::span(static_cast<char*>(address), bytes));
}

MappedWrites::~MappedWrites() { ::munmap(mapping_.data(), mapping_.size()); }

bool MappedWrites::try_write(std::uint64_t offset, std::string_view bytes) const {
  if (offset + bytes.size() > mapping_.size()) return false;
  const std::size_t lead = offset % static_cast<std::size_t>(::getpagesize());
  const std::span<char> pages = mapping_.subspan(offset - lead, lead + bytes.size());
  if (::madvise(pages.data(), pages.size(), kPopulateForWriting) != 0) return false;
  bytes.copy(pages.data() + lead, bytes.size());
  ::madvise(pages.data(), pages.size(), MADV_DONTNEED);
  return true;
}

}  // namespace lmprep::os
