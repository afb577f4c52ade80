// The batches and the state of the loaders whose batches all have one shape: TokenLoader and PackedLoader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace lmprep {

/// A place in training, for a checkpoint. It is the same on every rank, and holds for any world size and any
/// batch size. A sample is one row of a batch.
struct SampleState {
  static constexpr std::uint32_t kVersion = 1;

  std::uint32_t version = kVersion;
  std::uint32_t epoch = 1;             ///< A TokenLoader has only one.
  std::uint64_t consumed_samples = 0;  ///< In this epoch, by all ranks together.
  std::uint64_t fingerprint = 0;       ///< Of the data, and of the options that decide the samples' order.
  /// Of the digests in the manifests, which cover ids that the fingerprint passes over. 0 if there are none.
  std::uint64_t files_digest = 0;
};

/// One rank's batches, from the start or from a state on. Each is made when it is asked for.
///
/// It never changes, so any number of threads may use it, and so may a forked process. It keeps its
/// datasets mapped, and may outlive its loader. Copies are cheap.
template <class Rows>
class SampleBatches {
 public:
  struct Schedule;
  /// For the loaders.
  explicit SampleBatches(std::shared_ptr<const Schedule> schedule) : schedule_(std::move(schedule)) {}

  /// The same on every rank.
  std::size_t size() const;
  /// Throws if there is no such batch.
  Rows operator[](std::size_t step) const;
  /// The place after `steps` of these batches.
  SampleState state_after(std::size_t steps) const;

 private:
  std::shared_ptr<const Schedule> schedule_;
};

}  // namespace lmprep
