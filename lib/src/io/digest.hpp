#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/parallel_for.hpp"

namespace lmprep {

struct Digest {
  std::uint64_t bytes = 0;
  /// The sum, modulo 2^64, of XXH3-64 of each block, seeded with the block's number.
  std::uint64_t hash = 0;

  bool operator==(const Digest&) const = default;
};

inline constexpr std::size_t kDigestBlockBytes = 16 * kKiB;

/// Digests a file from pieces that arrive in any order, on any thread, each byte once.
class Digester {
 public:
  void add(std::uint64_t offset, std::string_view bytes);
  /// After the last piece. Throws if the pieces leave a gap.
  Digest finish() const;

 private:
  struct PartialBlock {
    std::string bytes = std::string(kDigestBlockBytes, '\0');
    std::size_t filled = 0;
    std::size_t end = 0;
  };

  void add_part(std::uint64_t offset, std::string_view bytes);

  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> hash_ = 0;
  std::mutex mutex_;
  std::map<std::uint64_t, PartialBlock> partial_;
};

/// What a run of bytes adds to its file's hash. It must begin a block, and end one or the file.
std::uint64_t hash_of_blocks(std::uint64_t offset, std::string_view bytes);

Digest digest_file(const std::string& path, const ParallelFor& parallel_for = serial_for);

}  // namespace lmprep
