// What a loader must provide. BatchLoader and Batches make epochs, states and resuming out of it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "batch/sampler.hpp"
#include "batch/trace.hpp"
#include "lmprep/batches.hpp"

namespace lmprep {

/// What the sampler hands out, and so what a state counts.
enum class ItemKind { samples, batches };

/// How a state is known to belong to an epoch.
struct ResumeKey {
  /// The two hashes of the states that have taken more than `after` items. They cover nothing that lies
  /// ahead, so a state stays valid when later changes are added or taken back.
  struct Change {
    std::uint64_t after = 0;
    std::uint64_t fingerprint = 0;
    std::uint64_t files_digest = 0;
  };

  ItemKind counted = ItemKind::samples;
  std::uint64_t fingerprint = 0;
  std::uint64_t files_digest = 0;
  /// All that the fingerprint covers, for the message that refuses a state.
  std::string_view covers = {};
  std::string_view advice = {};  ///< That message's end.

  /// What an earlier release's states have for this epoch, and the positions of that release's items that are
  /// left out today.
  std::optional<std::uint64_t> older_fingerprint = {};
  std::vector<std::uint32_t> older_items_left_out = {};
  std::vector<Change> changes = {};  ///< They ascend.
};

/// An epoch is a list of items, of which the sampler gives each step a range.
template <class Rows>
struct EpochPlan {
  Sampler sampler;
  ResumeKey key;
  std::function<Rows(ItemRange)> collate;
  std::function<RowRuns(ItemRange)> locate;  ///< The tokens that `collate` takes.
  std::uint64_t skipped = 0;
  std::vector<Message> warnings = {};

  /// BatchLoader sets these two. The planner is kept, so that `collate` may refer to it.
  std::uint32_t epoch = 1;
  std::shared_ptr<const EpochPlanner<Rows>> planner = {};
};

/// A loader's data and options. Thread-safe.
template <class Rows>
class EpochPlanner {
 public:
  virtual ~EpochPlanner() = default;

  /// From its start. `epoch` is at least 1.
  virtual EpochPlan<Rows> plan(std::uint32_t epoch, const std::stop_token& stop) const = 0;
  virtual std::optional<std::int64_t> delimiter() const = 0;
  const std::vector<Message>& warnings() const { return warnings_; }

 protected:
  std::vector<Message> warnings_;
};

inline constexpr const char* kIndexNeedsMemory =
    "out of memory for the loader's index; give the process more (ulimit -v, srun --mem), or load less data "
    "or fewer samples; a TokenLoader's total_samples, unlike num_samples, takes no memory";
inline constexpr const char* kBatchNeedsMemory =
    "out of memory for a batch; give the process more (ulimit -v, srun --mem), or make the batches smaller";

/// Makes a lack of memory an Error like any other failure.
template <class Body>
auto reporting_lack_of_memory(const char* complaint, const Body& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::memory, complaint);
  }
}

template <class Planner, class... Arguments>
std::shared_ptr<const Planner> make_planner(const Arguments&... arguments) {
  return reporting_lack_of_memory(kIndexNeedsMemory,
                                  [&] { return std::make_shared<const Planner>(arguments...); });
}

/// The `delimiter` of a loader's options, which its trainer calls `keyword`. Throws if the two differ.
std::optional<std::int64_t> given_delimiter(std::optional<std::uint32_t> delimiter, std::string_view keyword,
                                            std::optional<std::int64_t> by_keyword);

}  // namespace lmprep
