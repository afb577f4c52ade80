#include "stages/stage_exchange.hpp"

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "io/path.hpp"
#include "stages/partitions.hpp"

namespace lmprep {
namespace {

std::string name_of_block_index(const std::string& name) { return name + "-index"; }

}  // namespace

StageSink::StageSink(const RunningTask& running, const std::string& name, std::size_t channels)
    : task_(running.task.shard),
      file_(running.create(name)),
      index_(running.create(name_of_block_index(name))),
      channels_(channels) {}

void StageSink::add(std::size_t channel, std::uint64_t order, std::string_view bytes) {
  const std::uint64_t offset = size_.fetch_add(bytes.size());
  file_.write_at(offset, bytes);
  const Block block{order, bytes.size(), offset, hash_block(bytes, offset), task_};
  const std::scoped_lock lock(mutex_);
  channels_.at(channel).push_back(block);
}

void StageSink::close() {
  file_.close();
  std::vector<std::string_view> partitions;
  for (const std::vector<Block>& blocks : channels_) partitions.push_back(bytes_of(blocks));
  write_partitions(index_, partitions);
}

StageSource::StageSource(const RunningTask& running, Stage stage, std::string name)
    : ledger_(running.ledger),
      stage_(stage),
      name_(std::move(name)),
      end_task_(running.records(stage).size()) {}

StageSource::StageSource(const RunningTask& running, Stage stage, std::string name, std::size_t task)
    : ledger_(running.ledger), stage_(stage), name_(std::move(name)), first_task_(task), end_task_(task + 1) {
  ledger_.record(stage, task);
}

std::vector<Block> StageSource::list(std::size_t channel) const {
  std::vector<Block> blocks;
  for (std::size_t task = first_task_; task < end_task_; ++task) {
    const std::string listed = ledger_.checked_partition(stage_, task, name_of_block_index(name_), channel);
    for (std::size_t at = 0; at < listed.size(); at += sizeof(Block))
      blocks.push_back(load<Block>(&listed[at]));
  }
  std::ranges::stable_sort(blocks, {}, &Block::order);
  return blocks;
}

std::string_view StageSource::read(const Block& block, BlockBuffer& buffer) const {
  const auto path = [&] { return join_path(ledger_.output_of(stage_, block.sender), name_); };
  if (!buffer.file || buffer.sender != block.sender) {
    if (!os::exists(path())) ledger_.fail_damaged(stage_, block.sender, path());
    buffer.file = os::File::open(path());
    buffer.sender = block.sender;
  }
  if (buffer.file->status().size >= block.place + block.bytes) {
    buffer.bytes.resize(block.bytes);
    buffer.file->read_at(block.place, buffer.bytes);
    if (hash_block(bytes_of(buffer.bytes), block.place) == block.checksum) return bytes_of(buffer.bytes);
  }
  ledger_.fail_damaged(stage_, block.sender, path());
}

}  // namespace lmprep
