#include "output/exchange.hpp"

#include <algorithm>

namespace lmprep {

std::string BlockSource::read_only_block(std::size_t channel) const {
  BlockBuffer buffer;
  return std::string(read(list(channel).at(0), buffer));
}

void LocalExchange::add(std::size_t channel, std::uint64_t order, std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (channel >= channels_.size()) channels_.resize(channel + 1);
  const Spill::Place place = spill_.add(bytes.size(), [&](char* out) { bytes.copy(out, bytes.size()); });
  channels_[channel].push_back({order, bytes.size(), place});
}

std::vector<Block> LocalExchange::list(std::size_t channel) const {
  std::vector<Block> blocks;
  if (channel >= channels_.size()) return blocks;
  for (const Kept& kept : channels_[channel])
    blocks.push_back({.order = kept.order, .bytes = kept.bytes, .place = blocks.size(), .sender = channel});
  std::ranges::stable_sort(blocks, {}, &Block::order);
  return blocks;
}

std::string_view LocalExchange::read(const Block& block, BlockBuffer& buffer) const {
  return {spill_.read(channels_[block.sender][block.place].place, buffer.bytes), block.bytes};
}

}  // namespace lmprep
