#include "jobs/select/row_keys.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <utility>

#include "base/prefetch.hpp"
#include "base/stop.hpp"
#include "jobs/select/words/minhash.hpp"

namespace lmprep {
namespace {

/// A table for so many stays in a large cache.
constexpr std::uint64_t kRowsInPartition = 1 << 17;
/// Each channel needs a buffer, and a table of the 256th of the rows takes little beside their numbers.
constexpr std::uint64_t kMostPartitions = 256;
constexpr std::uint64_t kMostChannels = 4096;

std::uint64_t bits_of_key(std::uint64_t key) { return key; }
std::uint64_t bits_of_key(const Hash128& key) { return key.low; }

/// The high bits of a hash as a number below `count`.
std::uint64_t scaled_to(std::uint64_t hash, std::uint64_t count) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<std::uint64_t>(static_cast<Wide>(hash) * count >> 64);
}

/// What the buffers or the tables may take, which leaves a task well below eight bytes for each row.
std::uint64_t room_for_keys(const Job& job, const KeyLayout& layout) {
  return std::min(job.budget().total_bytes / 8, std::max<std::uint64_t>(2 * layout.expected_rows, 24 * kMiB));
}

/// The hub of each key in one partition. No row has the key of a free slot.
template <class Key>
class HubTable {
 public:
  explicit HubTable(std::size_t partitions) : partitions_(partitions) {}

  static std::uint64_t bytes_for(std::uint64_t keys) { return 2 * keys * sizeof(KeyedRow<Key>); }

  void reset(std::uint64_t expected_keys) {
    slots_.assign(2 * expected_keys + 16, {});
    keys_ = 0;
  }

  void prefetch(const Key& key) const { prefetch_line(&slots_[home_of(key)]); }

  /// Nothing if the row is the first with its key, and so becomes the hub.
  std::optional<UnitRow> find_or_add(const KeyedRow<Key>& row) {
    KeyedRow<Key>& slot = slot_of(row.key);
    if (slot.key != Key()) return slot.row;
    slot = row;
    if (++keys_ > slots_.size() / 4 * 3) grow();
    return std::nullopt;
  }

 private:
  /// The product is what the choice of the partition has left of the bits.
  std::uint64_t home_of(const Key& key) const {
    return scaled_to(bits_of_key(key) * partitions_, slots_.size());
  }

  KeyedRow<Key>& slot_of(const Key& key) {
    std::uint64_t place = home_of(key);
    while (slots_[place].key != Key() && slots_[place].key != key)
      place = place + 1 == slots_.size() ? 0 : place + 1;
    return slots_[place];
  }

  void grow() {
    const auto old = std::exchange(slots_, std::vector<KeyedRow<Key>>(2 * slots_.size()));
    for (const KeyedRow<Key>& row : old) {
      if (row.key != Key()) slot_of(row.key) = row;
    }
  }

  std::size_t partitions_;
  std::vector<KeyedRow<Key>> slots_;
  std::uint64_t keys_ = 0;
};

/// For one thread.
template <class Key>
class KeyMatcher {
 public:
  KeyMatcher(const Job& job, const KeyLayout& layout, const BlockSource& keys, BlockSink& links)
      : stop_(job.stop()), layout_(layout), keys_(keys), links_(links), table_(layout.partitions) {}

  void match(std::size_t channel) {
    constexpr std::size_t kRowsAhead = 16;
    const std::vector<Block> blocks = keys_.list(channel);
    std::uint64_t rows = 0;
    for (const Block& block : blocks) rows += block.bytes / sizeof(KeyedRow<Key>);
    // A partition that is much larger than the others has many copies of a few keys.
    table_.reset(std::min(rows, layout_.expected_rows / layout_.partitions));
    RecordSender<RowLink> links(links_, channel / layout_.partitions, channel % layout_.partitions);
    for (const Block& block : blocks) {
      throw_if_stopped(stop_);
      const std::string_view bytes = keys_.read(block, buffer_);
      const std::span keyed(reinterpret_cast<const KeyedRow<Key>*>(bytes.data()),
                            bytes.size() / sizeof(KeyedRow<Key>));
      for (std::size_t i = 0; i < keyed.size(); ++i) {
        if (i + kRowsAhead < keyed.size()) table_.prefetch(keyed[i + kRowsAhead].key);
        if (const std::optional<UnitRow> hub = table_.find_or_add(keyed[i])) links.add({*hub, keyed[i].row});
      }
    }
    links.flush();
  }

 private:
  const std::stop_token& stop_;
  const KeyLayout& layout_;
  const BlockSource& keys_;
  BlockSink& links_;
  HubTable<Key> table_;
  BlockBuffer buffer_;
};

/// As many workers take part as there is room for tables.
template <class Key>
void match_channels(Job& job, const KeyLayout& layout, std::span<const std::size_t> channels,
                    const BlockSource& keys, BlockSink& links) {
  const std::uint64_t each = HubTable<Key>::bytes_for(layout.expected_rows / layout.partitions + 1);
  const std::uint64_t room = room_for_keys(job, layout);
  std::atomic<std::size_t> next = 0;
  job.workers().for_each(std::clamp<std::uint64_t>(room / each, 1, job.workers().size()), [&](std::size_t) {
    KeyMatcher<Key> matcher(job, layout, keys, links);
    for (std::size_t i = next++; i < channels.size(); i = next++) matcher.match(channels[i]);
  });
}

}  // namespace

// A wrong guess at the rows of a shard that only a delimiter divides changes no result.
KeyLayout::KeyLayout(const SelectPlan& plan)
    : kinds(1 + (plan.options.dedup == Dedup::near ? plan.options.bands : 0)) {
  constexpr std::uint64_t kTokensInShortRow = 32;
  for (const RowShard& shard : plan.set().shards)
    expected_rows += shard.known_rows != 0 ? shard.known_rows : shard.tokens / kTokensInShortRow;
  partitions = std::clamp<std::uint64_t>(divide_up(expected_rows, kRowsInPartition), 1,
                                         std::min(kMostPartitions, kMostChannels / kinds));
}

KeySender::KeySender(const Job& job, const SelectPlan& plan, BlockSink& sink) : layout_(plan), sink_(sink) {
  block_bytes_ =
      std::clamp<std::uint64_t>(room_for_keys(job, layout_) / layout_.channels(), kKiB, 256 * kKiB);
  kinds_.resize(layout_.kinds);
  for (Kind& kind : kinds_) {
    kind.blocks.resize(layout_.partitions * block_bytes_);
    kind.used.resize(layout_.partitions);
  }
}

void KeySender::add_hashes(std::span<const KeyedRow<Hash128>> rows) { add(0, rows); }

void KeySender::add_band(std::size_t band, std::span<const KeyedRow<std::uint64_t>> rows) {
  static_assert(kNoBand == std::uint64_t());
  add(1 + band, rows);
}

template <class Key>
void KeySender::add(std::size_t kind, std::span<const KeyedRow<Key>> rows) {
  Kind& own = kinds_[kind];
  const std::scoped_lock lock(own.mutex);
  for (const KeyedRow<Key>& row : rows) {
    if (row.key == Key()) continue;
    const std::size_t partition = scaled_to(bits_of_key(row.key), layout_.partitions);
    if (own.used[partition] + sizeof row > block_bytes_) flush(kind, partition);
    std::memcpy(&own.blocks[partition * block_bytes_ + own.used[partition]], &row, sizeof row);
    own.used[partition] += sizeof row;
  }
}

void KeySender::flush(std::size_t kind, std::size_t partition) {
  Kind& own = kinds_[kind];
  const std::string_view block(&own.blocks[partition * block_bytes_], std::exchange(own.used[partition], 0));
  if (!block.empty()) sink_.add(kind * layout_.partitions + partition, 0, block);
}

void KeySender::flush() {
  for (std::size_t channel = 0; channel < layout_.channels(); ++channel)
    flush(channel / layout_.partitions, channel % layout_.partitions);
}

void link_equal_keys(Job& job, const SelectPlan& plan, const BlockSource& keys, std::size_t share,
                     std::size_t shares, BlockSink& links) {
  job.begin_phase("match");
  const KeyLayout layout(plan);
  std::vector<std::size_t> of_hashes;
  std::vector<std::size_t> of_bands;
  for (std::size_t channel = share; channel < layout.channels(); channel += shares)
    (channel < layout.partitions ? of_hashes : of_bands).push_back(channel);
  match_channels<Hash128>(job, layout, of_hashes, keys, links);
  match_channels<std::uint64_t>(job, layout, of_bands, keys, links);
}

}  // namespace lmprep
