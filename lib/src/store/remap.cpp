#include "store/remap.hpp"

#include <numeric>

namespace lmprep {
namespace {

/// Scalar loads for a table, because a gather instruction is slower on many CPUs.
template <class LookUp>
void copy_lines(std::span<const WordId> ids, std::span<const std::uint32_t> line_ends,
                TokenId* __restrict out, LookUp look_up) {
  constexpr std::size_t kStep = 8;
  std::size_t begin = 0;
  const auto copy_to = [&](std::size_t end) {
    const WordId* in = ids.data() + begin;
    const std::size_t count = end - std::exchange(begin, end);
    if (end + kStep <= ids.size()) {
      // Whole steps only, so that a short line costs no unpredictable branch. The surplus is overwritten.
      std::size_t done = 0;
      do {
        for (std::size_t i = 0; i < kStep; ++i) out[done + i] = look_up(in[done + i]);
        done += kStep;
      } while (done < count);
    } else {
      std::transform(in, in + count, out, look_up);
    }
    out += count;
  };
  for (const std::uint32_t end : line_ends) {
    copy_to(end);
    *out++ = kEos;
  }
  copy_to(ids.size());
}

}  // namespace

void Remapper::remap(std::span<const WordId> ids, std::span<const std::uint32_t> line_ends,
                     const TokenId* final_ids, Buffer<TokenId>& out) {
  const std::span<TokenId> tokens = out.extend(ids.size() + line_ends.size());
  if (final_ids != nullptr) {
    copy_lines(ids, line_ends, tokens.data(), [final_ids](WordId id) { return final_ids[id]; });
  } else {
    copy_lines(ids, line_ends, tokens.data(), [](WordId id) { return id; });
  }
  if (std::accumulate(tokens.begin(), tokens.end(), TokenId{0}, std::bit_or()) >= kReplacedFlag)
    replace_unknown(tokens);
}

void Remapper::replace_unknown(std::span<TokenId> tokens) {
  tally(tokens.first(std::min<std::size_t>(tokens.size(), 2048)));
  std::uint32_t replaced = 0;
  for (TokenId& token : tokens) {
    replaced += token / kReplacedFlag;
    token = token >= kReplacedFlag ? kUnk : token;
  }
  replaced_ += replaced;
}

// A majority vote in each slot keeps the frequent words in bounded memory.
void Remapper::tally(std::span<const TokenId> tokens) {
  constexpr std::size_t kSlots = 4096;
  tallies_.resize(kSlots);
  for (const TokenId token : tokens) {
    if (token <= (kUnlisted | kReplacedFlag)) continue;
    const WordId word = token & ~kReplacedFlag;
    Tally& slot = tallies_[word % kSlots];
    if (slot.count == 0) slot.word = word;
    slot.word == word ? ++slot.count : --slot.count;
  }
}

}  // namespace lmprep
