#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "jobs/select/choice/outcome.hpp"

namespace lmprep {

/// Takes the rows of a split in the order in which they are written, and cuts them in three ways: into parts
/// of about equal size, into the windows of those, and into the datasets of --shard-tokens.
class SplitCutter {
 public:
  /// Is told of each window that ends, and of its part, which is counted through both splits.
  using EndWindow = std::function<void(std::size_t part)>;

  /// It sends each part's windows to `choice`, and notes the datasets in the outcome.
  SplitCutter(const SelectPlan& plan, Outcome& outcome, std::size_t split, BlockSink& choice,
              EndWindow end_window);

  /// What the rows of the open window would take in a bucket.
  std::uint64_t window_bytes() const { return window_bytes_; }
  /// A row begins a window if it is told to, or if it begins a part.
  void add(const std::uint32_t* measures, bool begins_window);
  void finish();

 private:
  void end_window();
  void end_part();
  void add_to_shards(const RowAmount& row, std::uint64_t tokens);

  const SelectPlan& plan_;
  RowMeasures measures_;
  BlockSink& choice_;
  EndWindow end_window_;

  /// A row weighs one more than its tokens.
  std::uint64_t weight_of_part_;
  std::uint64_t weight_ = 0;
  std::size_t first_part_;
  std::size_t part_ = 0;  ///< Within the split.
  RowAmount in_part_;
  WindowStarts windows_ = {RowAmount()};
  std::uint64_t window_bytes_ = 0;

  std::uint64_t most_shard_tokens_;
  std::uint64_t shard_tokens_ = 0;
  RowAmount in_split_;
  std::vector<RowAmount>& shard_ends_;
};

}  // namespace lmprep
