#include "vocab/word_table.hpp"

#include <algorithm>
#include <numeric>

#include "base/hash.hpp"
#include "base/prefetch.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kFirstSlots = 64;
/// Ids are handed out in blocks, so that threads seldom meet at the counter or in a cache line.
constexpr WordId kIdsAtOnce = 128;
constexpr std::size_t kLongestWordWhenLimited = 64;

std::uint64_t slot_of(std::uint64_t hash, WordId id) { return (hash >> 32 << 32) | id; }

}  // namespace

WordTable::WordTable(SizeCheck check_size)
    : segments_((kMostIds >> kSegmentBits) + 1), check_size_(std::move(check_size)) {
  for (std::size_t shard = 0; shard < kShards; ++shard) make_room(shard);
  Supply first;
  refill(first);  // makes an entry for kUnlisted
  next_id_ = kUnlisted + 1;
}

WordTable::~WordTable() = default;

WordTable::Supply& WordTable::new_supply() {
  const std::scoped_lock lock(mutex_);
  return supplies_.emplace_back();
}

template <class IsWord>
WordId WordTable::find_in(const Index& index, std::uint64_t hash, IsWord is_word) {
  for (std::size_t at = hash >> 32;; ++at) {
    const std::uint64_t slot = index.slots.as<Slot>()[at & index.mask].load(std::memory_order_acquire);
    const auto id = static_cast<WordId>(slot);
    if (id == kUnlisted || (slot >> 32 == hash >> 32 && is_word(id))) return id;
  }
}

WordId WordTable::find(std::string_view word, std::uint64_t hash) const {
  return find_in(index_of(hash), hash, [&](WordId id) { return this->word(id) == word; });
}

void WordTable::prefetch_candidate(std::uint64_t hash) const {
  prefetch_entry(find_in(index_of(hash), hash, [](WordId /*unread*/) { return true; }));
}

WordId WordTable::add(std::string_view word, std::uint64_t hash, Supply& supply) {
  const bool full = supply.next_ == supply.end_ && !refill(supply);
  Shard& shard = shards_[hash % kShards];
  const std::scoped_lock lock(shard.mutex);
  if (const WordId id = find(word, hash); id != kUnlisted) return id;
  if (full || (limited_ && word.size() > kLongestWordWhenLimited)) return kUnlisted;
  if (check_size_) check_size_(bytes() + word.size());
  ++shard.words;
  make_room(hash % kShards);
  const WordId id = add_duplicate(word, supply);
  place(index_of(hash), slot_of(hash, id));
  return id;
}

WordId WordTable::add_duplicate(std::string_view word, Supply& supply) {
  if (supply.next_ == supply.end_ && !refill(supply)) return kUnlisted;
  store_word(supply.next_, word, supply.bytes_);
  return supply.next_++;
}

void WordTable::store_word(WordId id, std::string_view word, Arena& long_words) {
  Entry& added = entry(id);
  char* bytes = added.bytes.data();
  if (word.size() > added.bytes.size()) {
    bytes = long_words.allocate(word.size());
    bytes_ += word.size();
    std::memcpy(added.bytes.data(), &bytes, sizeof bytes);
  }
  added.size = static_cast<std::uint32_t>(word.copy(bytes, word.size()));
}

bool WordTable::refill(Supply& supply) {
  const auto is_full = [&] {
    return limited_ && next_id_.load(std::memory_order_relaxed) + kIdsAtOnce > id_limit_;
  };
  if (is_full()) return false;
  const std::scoped_lock lock(mutex_);
  if (is_full()) return false;
  supply.next_ = take_ids(kIdsAtOnce);
  supply.end_ = supply.next_ + kIdsAtOnce;
  return true;
}

WordId WordTable::take_ids(std::size_t count) {
  const WordId first = next_id_;
  if (first + count > id_limit_)
    throw Error(ErrorKind::data, "more than 2.1 billion distinct words; split the text into subwords first");
  while (segment_memory_.size() << kSegmentBits < first + count) {
    const Pages& segment = segment_memory_.emplace_back(sizeof(Entry) << kSegmentBits);
    segments_[segment_memory_.size() - 1] = segment.as<Entry>();
  }
  next_id_ = first + static_cast<WordId>(count);
  bytes_ += count * sizeof(Entry);
  return first;
}

// Two passes that need no lock: each list fills its own entries, and then each shard indexes its own words.
// A shard takes them in the order of their ids, so which of two equal words is the repeat is never a race.
WordTable::Appended WordTable::append(std::span<const WordList> lists, const ParallelFor& parallel_for) {
  std::vector<std::size_t> starts = {0};
  for (const WordList& list : lists) starts.push_back(starts.back() + list.size());
  Appended appended{take_ids(starts.back())};
  appended_bytes_.resize(std::max(appended_bytes_.size(), lists.size()));

  std::vector<ListSlots> slots(lists.size());
  parallel_for(lists.size(), [&](std::size_t list) {
    const auto first_id = static_cast<WordId>(appended.first_id + starts[list]);
    slots[list] = store_list(lists[list], first_id, appended_bytes_[list]);
  });
  std::array<std::vector<Repeat>, kShards> repeats;
  parallel_for(kShards, [&](std::size_t shard) { repeats[shard] = index_lists(shard, slots); });

  for (const std::vector<Repeat>& some : repeats)
    appended.repeats.insert(appended.repeats.end(), some.begin(), some.end());
  std::ranges::sort(appended.repeats, {}, &Repeat::id);
  return appended;
}

WordTable::ListSlots WordTable::store_list(const WordList& list, WordId first_id, Arena& long_words) {
  ListSlots sorted{std::vector<std::uint64_t>(list.size())};
  std::vector<std::uint64_t> hashes(list.size());
  for (WordId i = 0; i < list.size(); ++i) {
    store_word(first_id + i, list[i].word, long_words);
    count(first_id + i).store(list[i].count, std::memory_order_relaxed);
    hashes[i] = hash_word(list[i].word);
    ++sorted.starts[hashes[i] % kShards + 1];
  }
  std::partial_sum(sorted.starts.begin(), sorted.starts.end(), sorted.starts.begin());
  auto next = sorted.starts;
  for (WordId i = 0; i < list.size(); ++i)
    sorted.slots[next[hashes[i] % kShards]++] = slot_of(hashes[i], first_id + i);
  return sorted;
}

std::vector<WordTable::Repeat> WordTable::index_lists(std::size_t shard,
                                                      const std::vector<ListSlots>& lists) {
  std::vector<std::uint64_t> slots;
  for (const ListSlots& list : lists)
    slots.insert(slots.end(), list.slots.begin() + list.starts[shard],
                 list.slots.begin() + list.starts[shard + 1]);
  shards_[shard].words += slots.size();
  make_room(shard);

  constexpr std::size_t kAhead = 16;
  const Index& index = index_of(shard);
  std::vector<Repeat> repeats;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i + kAhead < slots.size())
      prefetch_line(index.slots.as<Slot>() + (slots[i + kAhead] >> 32 & index.mask));
    const auto id = static_cast<WordId>(slots[i]);
    const WordId known = find_in(index, slots[i], [&](WordId other) { return word(other) == word(id); });
    if (known == kUnlisted) {
      place(index, slots[i]);
    } else {
      repeats.push_back({id, known});
    }
  }
  return repeats;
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

/// Grows the shard's index, if its words would fill more than five eighths of it.
void WordTable::make_room(std::size_t shard) {
  auto& indexes = shards_[shard].indexes;
  Index* old = indexes.empty() ? nullptr : indexes.back().get();
  const std::size_t old_slots = old != nullptr ? old->mask + 1 : 0;
  std::size_t slots = std::max(old_slots, kFirstSlots);
  while (shards_[shard].words > (slots - 1) / 8 * 5) slots *= 2;
  if (slots == old_slots) return;
  bytes_ += slots * sizeof(Slot);  // a small index cannot give its memory back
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
