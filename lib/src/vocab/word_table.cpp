#include "vocab/word_table.hpp"

#include "lmprep/error.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kFirstSlots = 64;
/// Ids are handed out in blocks, so that threads seldom meet at the counter or in a cache line.
constexpr WordId kIdsAtOnce = 128;
constexpr std::size_t kLongestWordWhenLimited = 64;

}  // namespace

WordTable::WordTable() : segments_((kMostIds >> kSegmentBits) + 1) {
  for (std::size_t shard = 0; shard < kShards; ++shard) grow(shard);
  Supply first;
  refill(first);  // makes an entry for kUnlisted
  next_id_ = kUnlisted + 1;
}

WordTable::~WordTable() = default;

WordTable::Supply& WordTable::new_supply() {
  const std::scoped_lock lock(mutex_);
  return supplies_.emplace_back();
}

WordId WordTable::find(std::string_view word, std::uint64_t hash) const {
  const Index& index = index_of(hash);
  for (std::size_t at = hash >> 32;; ++at) {
    const std::uint64_t slot = index.slots.as<Slot>()[at & index.mask].load(std::memory_order_acquire);
    const auto id = static_cast<WordId>(slot);
    if (id == kUnlisted || (slot >> 32 == hash >> 32 && this->word(id) == word)) return id;
  }
}

WordId WordTable::add(std::string_view word, std::uint64_t hash, Supply& supply) {
  const bool full = supply.next_ == supply.end_ && !refill(supply);
  Shard& shard = shards_[hash % kShards];
  const std::scoped_lock lock(shard.mutex);
  if (const WordId id = find(word, hash); id != kUnlisted) return id;
  if (full || (limited_ && word.size() > kLongestWordWhenLimited)) return kUnlisted;
  if (++shard.words > index_of(hash).mask / 8 * 5) grow(hash % kShards);
  const WordId id = add_duplicate(word, supply);
  place(index_of(hash), (hash >> 32 << 32) | id);
  return id;
}

WordId WordTable::add_duplicate(std::string_view word, Supply& supply) {
  if (supply.next_ == supply.end_ && !refill(supply)) return kUnlisted;
  Entry& added = entry(supply.next_);
  char* bytes = added.bytes.data();
  if (word.size() > added.bytes.size()) {
    bytes = supply.bytes_.allocate(word.size());
    std::memcpy(added.bytes.data(), &bytes, sizeof bytes);
  }
  added.size = static_cast<std::uint32_t>(word.copy(bytes, word.size()));
  return supply.next_++;
}

bool WordTable::refill(Supply& supply) {
  if (limited_ && next_id_.load(std::memory_order_relaxed) + kIdsAtOnce > id_limit_) return false;
  const std::scoped_lock lock(mutex_);
  const WordId first = next_id_;
  if (first + kIdsAtOnce > id_limit_) {
    if (limited_) return false;
    throw Error(ErrorKind::data, "more than 2.1 billion distinct words; split the text into subwords first");
  }
  if (std::atomic<Entry*>& segment = segments_[(first + kIdsAtOnce - 1) >> kSegmentBits];
      segment == nullptr) {
    segment = segment_memory_.emplace_back(sizeof(Entry) << kSegmentBits).as<Entry>();
  }
  supply.next_ = first;
  supply.end_ = next_id_ = first + kIdsAtOnce;
  return true;
}

WordId WordTable::limit_growth(WordId words) {
  limited_ = true;
  return id_limit_ = std::min(next_id_ + words, kMostIds);
}

void WordTable::place(const Index& index, std::uint64_t slot) {
  Slot* slots = index.slots.as<Slot>();
  std::size_t at = slot >> 32;
  while (slots[at & index.mask].load(std::memory_order_relaxed) != 0) ++at;
  slots[at & index.mask].store(slot, std::memory_order_release);
}

void WordTable::grow(std::size_t shard) {
  auto& indexes = shards_[shard].indexes;
  Index* old = indexes.empty() ? nullptr : indexes.back().get();
  const std::size_t old_slots = old != nullptr ? old->mask + 1 : 0;
  const std::size_t slots = std::max(2 * old_slots, kFirstSlots);
  const Index& larger =
      *indexes.emplace_back(std::make_unique<Index>(Index{Pages(slots * sizeof(Slot)), slots - 1}));
  for (std::size_t at = 0; at < old_slots; ++at) {
    if (const std::uint64_t slot = old->slots.as<Slot>()[at].load(std::memory_order_relaxed))
      place(larger, slot);
  }
  indexes_[shard].store(&larger, std::memory_order_release);
  // A reader still in there finds nothing, and so comes to add(), which looks again under the lock.
  if (old != nullptr) old->slots.discard();
}

}  // namespace lmprep
