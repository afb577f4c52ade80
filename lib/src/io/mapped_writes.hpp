#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "io/os.hpp"

namespace lmprep::os {

/// Lets many threads fill one local file at once, where their write calls would take turns at its lock.
/// Direct I/O avoids that lock too, but is several times slower.
///
/// A store into a mapping has no way to fail but SIGBUS, so nothing is left to fail there: the file's blocks
/// are reserved, its file system overwrites in place, and each write first has the kernel bring in its pages,
/// by a call that returns its errors. A write gives its pages up again, so they never count as the job's
/// memory.
class MappedWrites {
 public:
  /// For a file whose first `bytes` are reserved. Null where plain writes are safer, as on a network.
  static std::unique_ptr<MappedWrites> of(const File& file, std::uint64_t bytes);
  explicit MappedWrites(std::span<char> mapping) : mapping_(mapping) {}
  MappedWrites(const MappedWrites&) = delete;
  MappedWrites& operator=(const MappedWrites&) = delete;
  ~MappedWrites();

  /// Thread-safe. False if it wrote nothing: a plain write will then succeed, or tell the cause.
  bool try_write(std::uint64_t offset, std::string_view bytes) const;

 private:
  std::span<char> mapping_;
};

}  // namespace lmprep::os
