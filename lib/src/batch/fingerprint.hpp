#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stop_token>
#include <string_view>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {

/// A hash of all that decides a loader's order, by which a state or a cached index is known to be its own.
///
/// Data goes in by its values and not by its files' digests, so that the hash stays the same if the data is
/// copied without its manifests, merged, or stored in another format. Checkpoints hold these hashes: what is
/// added, and in which order, must not change.
class Fingerprint {
 public:
  /// How many runs of ids a loader can read and still be quick to its first batch.
  static constexpr std::uint64_t kRuns = 256;
  static constexpr std::uint64_t kRunTokens = 16384;

  void add_bytes(std::string_view bytes) { hash_ = hash_block(bytes, hash_); }
  void add_number(std::uint64_t number) { add_bytes(bytes_of(std::array{number})); }
  /// All of a small dataset's ids, or evenly spaced runs of a large one's.
  void add_ids(const Dataset& dataset, const std::stop_token& stop, std::uint64_t runs = kRuns);
  /// For a cache's key, and not for a state: what tells that the files are still the same, without reading
  /// them.
  void add_files(const Dataset& dataset);

  std::uint64_t value() const { return hash_; }
  /// 53 bits, which pass unharmed through any JSON reader.
  static std::uint64_t for_state(std::uint64_t hash) { return hash >> 11; }
  std::uint64_t for_state() const { return for_state(hash_); }

 private:
  std::uint64_t hash_ = 0;
};

/// The digests that the datasets' manifests hold, in 53 bits; 0 if a manifest is missing. They cover every
/// id, but also change when the same ids are stored otherwise. So the upper bits say how the ids are stored,
/// and the lower bits count only where the upper ones agree.
std::uint64_t files_digest_of(std::span<const Dataset> datasets);
bool files_digests_contradict(std::uint64_t a, std::uint64_t b);

}  // namespace lmprep
