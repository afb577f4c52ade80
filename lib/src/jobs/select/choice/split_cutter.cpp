#include "jobs/select/choice/split_cutter.hpp"

#include <utility>

namespace lmprep {

SplitCutter::SplitCutter(const SelectPlan& plan, Outcome& outcome, std::size_t split, BlockSink& choice,
                         EndWindow end_window)
    : plan_(plan),
      measures_(plan.form()),
      choice_(choice),
      end_window_(std::move(end_window)),
      weight_of_part_((outcome.count_of_split(split).tokens + outcome.count_of_split(split).rows) /
                      plan.parts),
      first_part_(split * plan.parts),
      most_shard_tokens_(plan.format->index != nullptr ? plan.outputs[split][0].shard_tokens : kNoShardLimit),
      shard_ends_(outcome.shard_ends[split]) {}

void SplitCutter::add(const std::uint32_t* measures, bool begins_window) {
  while (part_ + 1 < plan_.parts && weight_ >= weight_of_part_ * (part_ + 1)) end_part();
  if (begins_window) end_window();
  const RowAmount row = measures_.amount_of(measures);
  const std::uint64_t tokens = measures_.text_tokens_of(measures);
  if (most_shard_tokens_ != kNoShardLimit) add_to_shards(row, tokens);
  weight_ += tokens + 1;
  in_part_ += row;
  window_bytes_ += bytes_in_bucket(row, plan_.form());
}

void SplitCutter::finish() {
  while (part_ < plan_.parts) end_part();
  if (most_shard_tokens_ != kNoShardLimit) shard_ends_.push_back(in_split_);
}

void SplitCutter::end_window() {
  if (std::exchange(window_bytes_, 0) == 0) return;
  windows_.push_back(in_part_);
  end_window_(first_part_ + part_);
}

void SplitCutter::end_part() {
  end_window();
  choice_.add(channel_of(Sent::windows, first_part_ + part_++), 0, pack_arrays(windows_));
  windows_.resize(1);
  in_part_ = {};
}

// A dataset takes as many rows as fit, and at least one.
void SplitCutter::add_to_shards(const RowAmount& row, std::uint64_t tokens) {
  if (shard_tokens_ != 0 && tokens != 0 && shard_tokens_ + tokens > most_shard_tokens_) {
    shard_ends_.push_back(in_split_);
    shard_tokens_ = 0;
  }
  in_split_ += row;
  shard_tokens_ += tokens;
}

}  // namespace lmprep
