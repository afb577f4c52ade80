#include "tokenize/remap.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kStep = 8;

// Whole steps only, so that a short line costs no unpredictable branch. The surplus is overwritten.
// Scalar loads, because a gather instruction is slower on many CPUs.
void look_up_padded(const WordId* ids, std::size_t count, const TokenId* final_ids, TokenId* out) {
  std::size_t done = 0;
  do {
    for (std::size_t i = 0; i < kStep; ++i) out[done + i] = final_ids[ids[done + i]];
    done += kStep;
  } while (done < count);
}

}  // namespace

void Remapper::remap(std::span<const WordId> ids, std::span<const std::uint32_t> line_ends,
                     const TokenId* final_ids, Buffer<TokenId>& out) {
  const std::span<TokenId> tokens = out.extend(ids.size() + line_ends.size());
  TokenId* next = tokens.data();
  std::size_t begin = 0;
  const auto look_up_to = [&](std::size_t end) {
    if (end + kStep <= ids.size()) {
      look_up_padded(ids.data() + begin, end - begin, final_ids, next);
    } else {
      for (std::size_t i = begin; i < end; ++i) next[i - begin] = final_ids[ids[i]];
    }
    next += end - std::exchange(begin, end);
  };
  for (const std::uint32_t end : line_ends) {
    look_up_to(end);
    *next++ = kEos;
  }
  look_up_to(ids.size());

  std::uint32_t replaced = 0;
  for (TokenId& token : tokens) {
    replaced += token / kReplacedFlag;
    token &= ~kReplacedFlag;
  }
  replaced_ += replaced;
  if (replaced > tokens.size() / 64) tally(ids, final_ids);  // fewer cannot add up to a warning
}

// A majority vote in each slot keeps the frequent words in bounded memory.
void Remapper::tally(std::span<const WordId> ids, const TokenId* final_ids) {
  constexpr std::size_t kSlots = 4096;
  constexpr std::size_t kSampledIds = 8192;
  tallies_.resize(kSlots);
  for (const WordId id : ids.first(std::min(ids.size(), kSampledIds))) {
    if (final_ids[id] < kReplacedFlag || id == kUnlisted) continue;
    Tally& slot = tallies_[id % kSlots];
    if (slot.count == 0) slot.word = id;
    slot.word == id ? ++slot.count : --slot.count;
  }
}

}  // namespace lmprep
