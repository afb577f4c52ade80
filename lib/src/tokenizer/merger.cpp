#include "tokenizer/merger.hpp"

#include <bit>
#include <functional>
#include <queue>

namespace lmprep {
namespace {

constexpr std::uint64_t kEmptyMergeSlot = UINT64_MAX;
/// Up to this many symbols, looking at all of them for each merge is faster than a heap.
constexpr std::uint32_t kFewSymbols = 64;

std::uint64_t pair_of(std::uint32_t left, std::uint32_t right) {
  return std::uint64_t{left} << kTokenIdBits | right;
}

std::size_t byte_pair(unsigned first, unsigned second) { return (first & 0xFF) | (second & 0xFF) << 8; }

}  // namespace

MergeTable::MergeTable(const BpeModel& model)
    : slots_(std::bit_ceil(3 * model.merges.size() + 2), kEmptyMergeSlot),
      hash_shift_(64 - std::countr_zero(slots_.size())),
      byte_ranks_(1 << 16, kNone) {
  // Of two merges of one pair, Hugging Face keeps the later.
  for (std::uint32_t rank = 0; rank < model.merges.size(); ++rank) {
    const std::uint64_t pair = pair_of(model.merges[rank].left, model.merges[rank].right);
    slots_[slot_of(pair)] = pair << kTokenIdBits | rank;
  }
  for (unsigned byte = 0; byte < 256; ++byte) {
    std::string token;
    append_spelling(std::string(1, static_cast<char>(byte)), token);
    byte_ids_[byte] = model.tokens.find(token).value_or(kNone);
  }
  for (unsigned pair = 0; pair < byte_ranks_.size(); ++pair)
    byte_ranks_[pair] = rank_of(byte_ids_[pair & 0xFF], byte_ids_[pair >> 8]);
  find_joins(model);
}

void MergeTable::find_joins(const BpeModel& model) {
  std::string left;
  std::string right;
  for (const Merge& merge : model.merges) {
    left.clear();
    right.clear();
    append_spelled_bytes(model.tokens.token(merge.left), left);
    append_spelled_bytes(model.tokens.token(merge.right), right);
    joins_.set(byte_pair(static_cast<unsigned char>(left.back()), static_cast<unsigned char>(right.front())));
  }
  // Symbols can meet across a byte that has no id.
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned other = 0; other < 256 && byte_ids_[byte] == kNone; ++other)
      joins_.set(byte_pair(byte, other)).set(byte_pair(other, byte));
  }
}

std::size_t MergeTable::slot_of(std::uint64_t pair) const {
  for (std::size_t slot = pair * 0x9E3779B97F4A7C15 >> hash_shift_;;
       slot = (slot + 1) & (slots_.size() - 1)) {
    if (slots_[slot] >> kTokenIdBits == pair || slots_[slot] == kEmptyMergeSlot) return slot;
  }
}

std::uint32_t MergeTable::rank_of(std::uint32_t left, std::uint32_t right) const {
  return slots_[slot_of(pair_of(left, right))] & kNone;
}

std::uint32_t* Merger::merge(std::string_view piece, std::uint32_t* out) {
  const std::uint32_t count = start_symbols(piece);
  count <= kFewSymbols ? merge_few(count) : merge_many(count);
  for (std::uint32_t at = 0; at < count; at = symbols_[at].next) *out++ = symbols_[at].id;
  return out;
}

std::uint32_t Merger::start_symbols(std::string_view piece) {
  symbols_.reserve(piece.size() + 1);
  ranks_.reserve(piece.size());
  std::uint32_t count = 0;
  bool after_unknown = false;
  bool all_known = true;
  for (const char byte : piece) {
    const std::uint32_t id = table_.id_of_byte(byte);
    const bool unknown = id == MergeTable::kNone;
    if (!unknown || (model_.unknown && !(after_unknown && model_.fuses_unknown))) {
      symbols_[count] = {unknown ? *model_.unknown : id, count - 1, count + 1};
      ++count;
    }
    after_unknown = unknown;
    all_known = all_known && !unknown;
  }
  for (std::uint32_t at = 0; at + 1 < count; ++at) {
    ranks_[at] =
        all_known ? table_.rank_of_bytes(&piece[at]) : table_.rank_of(symbols_[at].id, symbols_[at + 1].id);
  }
  if (count != 0) ranks_[count - 1] = MergeTable::kNone;
  return count;
}

template <class Rerank>
void Merger::join(std::uint32_t position, std::uint32_t rank, std::uint32_t count, Rerank rerank) {
  Symbol& symbol = symbols_[position];
  rerank(symbol.next, MergeTable::kNone);
  symbol.id = model_.merges[rank].result;
  symbol.next = symbols_[symbol.next].next;
  symbols_[symbol.next].previous = position;
  rerank(position,
         symbol.next < count ? table_.rank_of(symbol.id, symbols_[symbol.next].id) : MergeTable::kNone);
  if (position != 0) rerank(symbol.previous, table_.rank_of(symbols_[symbol.previous].id, symbol.id));
}

void Merger::merge_few(std::uint32_t count) {
  std::uint32_t* const ranks = ranks_.data();
  for (;;) {
    std::uint32_t best = MergeTable::kNone * kFewSymbols;
    for (std::uint32_t at = 0; at < count; ++at) best = std::min(best, ranks[at] * kFewSymbols + at);
    if (best / kFewSymbols == MergeTable::kNone) return;
    join(best % kFewSymbols, best / kFewSymbols, count,
         [&](std::uint32_t position, std::uint32_t rank) { ranks[position] = rank; });
  }
}

void Merger::merge_many(std::uint32_t count) {
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> candidates;
  const auto rerank = [&](std::uint32_t position, std::uint32_t rank) {
    ranks_[position] = rank;
    if (rank != MergeTable::kNone) candidates.push(std::uint64_t{rank} << 32 | position);
  };
  for (std::uint32_t at = 0; at < count; ++at) rerank(at, ranks_[at]);
  while (!candidates.empty()) {
    const auto rank = static_cast<std::uint32_t>(candidates.top() >> 32);
    const auto position = static_cast<std::uint32_t>(candidates.top());
    candidates.pop();
    if (ranks_[position] == rank) join(position, rank, count, rerank);  // else the pair has changed since
  }
}

}  // namespace lmprep
