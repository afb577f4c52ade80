// What all loaders share: epochs of batches, and the state from which training resumes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "lmprep/error.hpp"
#include "lmprep/iterator.hpp"

namespace lmprep {

/// A position in training, for a checkpoint. It is the same on every rank, and holds for any world size.
struct LoaderState {
  static constexpr std::uint32_t kVersion = 1;

  std::uint32_t version = kVersion;
  std::uint32_t epoch = 1;
  /// What all ranks together have taken in this epoch. fairseq's loaders count batches. The others count
  /// rows, and so allow another batch size too.
  std::uint64_t batches_done = 0;
  std::uint64_t consumed_samples = 0;
  std::uint64_t fingerprint = 0;  ///< Of the data, and of the options that decide its order.
  /// Of the digests in the manifests, which cover ids that the fingerprint passes over. 0 if there are none.
  std::uint64_t files_digest = 0;
};

/// The part of a document that lies in a row of a batch.
struct Span {
  std::string dataset;         ///< Its name, by which Dataset opens it.
  std::uint64_t document = 0;  ///< Its number there.
  /// The span is the document's tokens [start, stop).
  std::uint64_t start = 0;
  std::uint64_t stop = 0;
  /// The document's, as Dataset gives them.
  std::string origin;
  std::string metadata;
};

/// For each row of a batch, its spans in order. Padding has none.
using Trace = std::vector<std::vector<Span>>;

template <class Rows>
struct EpochPlan;
template <class Rows>
class EpochPlanner;
template <class Rows>
class BatchLoader;

/// One rank's batches of an epoch, or of what is left of it after a state. Each is made when it is asked for.
///
/// It never changes, so any number of threads may use it, and so may a forked process. It keeps its
/// datasets mapped, and may outlive its loader. Copies are cheap.
template <class Rows>
class Batches {
 public:
  /// The same on every rank.
  std::size_t size() const;
  /// Throws if there is no such batch.
  Rows operator[](std::size_t step) const;
  IndexIterator<Batches> begin() const { return {*this, 0}; }
  IndexIterator<Batches> end() const { return {*this, size()}; }
  /// Where the tokens of that batch come from.
  Trace trace(std::size_t step) const;

  /// The position after `steps` of these batches.
  LoaderState state_after(std::size_t steps) const;
  /// Samples that no rank gets, because they are too long.
  std::uint64_t skipped() const;
  /// Those that showed only when this epoch was planned.
  const std::vector<Message>& warnings() const;

 private:
  friend class BatchLoader<Rows>;
  explicit Batches(EpochPlan<Rows> plan);

  std::shared_ptr<const EpochPlan<Rows>> plan_;
};

/// The base of the four loaders. Any number of threads may use one, and so may a forked process. Copies are
/// cheap. Nothing here starts a thread.
template <class Rows>
class BatchLoader {
 public:
  /// This rank's batches. Epochs are counted from 1. Throws if the data does not fill one step.
  Batches<Rows> epoch(std::uint32_t number, const std::stop_token& stop = {}) const;
  /// Those of the first epoch.
  Batches<Rows> batches() const { return epoch(1); }
  /// Of a step of the first epoch, which this plans anew.
  Trace trace(std::size_t step) const { return batches().trace(step); }
  /// The rest of an epoch, without making the batches before it. Throws if the data or the options would
  /// give other batches than when the state was taken.
  Batches<Rows> resume(const LoaderState& state, const std::stop_token& stop = {}) const;

  /// The id that ends a document or a sentence, if the options or the manifests name one for all the data.
  std::optional<std::int64_t> delimiter() const;
  const std::vector<Message>& warnings() const;

 protected:
  explicit BatchLoader(std::shared_ptr<const EpochPlanner<Rows>> planner) : planner_(std::move(planner)) {}
  const EpochPlanner<Rows>& planner() const { return *planner_; }

 private:
  std::shared_ptr<const EpochPlanner<Rows>> planner_;
};

}  // namespace lmprep
