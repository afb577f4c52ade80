#include "output/remap.hpp"

#include <array>

namespace lmprep {
namespace {

/// Scalar loads for a table, because a gather instruction is slower on many CPUs.
template <class Id, class LookUp>
void copy_lines(std::span<const Id> ids, std::span<const std::uint32_t> line_ends, TokenId* __restrict out,
                LookUp look_up) {
  constexpr std::size_t kStep = 8;
  constexpr std::size_t kAhead = 512;
  std::size_t begin = 0;
  const auto copy_to = [&](std::size_t end) {
    const Id* in = ids.data() + begin;
    const std::size_t count = end - begin;
    begin = end;
    if (end + kStep <= ids.size()) {
      // Whole steps only, so that a short line costs no unpredictable branch. The surplus is overwritten.
      std::size_t done = 0;
      do {
        __builtin_prefetch(in + done + kAhead);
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

/// Maps the low halves as if they were whole ids, and then corrects the few tokens for which they are not.
template <class LookUp>
void copy_lines(const PackedIds& ids, std::span<const std::uint32_t> line_ends, TokenId* out,
                LookUp look_up) {
  copy_lines(ids.lows, line_ends, out, look_up);
  // Wide ids are rare words, and seldom in the CPU's cache. A loop without branches overlaps their misses.
  constexpr std::size_t kAtOnce = 256;
  std::array<TokenId, kAtOnce> tokens;
  std::size_t lines_before = 0;
  for (std::size_t first = 0; first < ids.highs.size(); first += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, ids.highs.size() - first);
    for (std::size_t i = 0; i < count; ++i) tokens[i] = look_up(ids.wide_id(first + i));
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t position = ids.wide_positions[first + i];
      while (lines_before < line_ends.size() && line_ends[lines_before] <= position) ++lines_before;
      out[position + lines_before] = tokens[i];
    }
  }
}

template <class Ids>
void map_lines(const Ids& ids, std::span<const std::uint32_t> line_ends, const TokenId* final_ids,
               TokenId* out) {
  if (final_ids != nullptr) {
    copy_lines(ids, line_ends, out, [final_ids](WordId id) { return final_ids[id]; });
  } else {
    copy_lines(ids, line_ends, out, [](WordId id) { return id; });
  }
}

}  // namespace

void Remapper::remap(std::span<const WordId> ids, std::span<const std::uint32_t> line_ends,
                     const TokenId* final_ids, Buffer<TokenId>& out) {
  const std::span<TokenId> tokens = out.extend(ids.size() + line_ends.size());
  map_lines(ids, line_ends, final_ids, tokens.data());
  replace_unknown(tokens);
}

void Remapper::remap(const PackedIds& ids, std::span<const std::uint32_t> line_ends, const TokenId* final_ids,
                     Buffer<TokenId>& out) {
  if (!ids.verbatim.empty()) return remap(ids.verbatim, line_ends, final_ids, out);
  const std::span<TokenId> tokens = out.extend(ids.lows.size() + line_ends.size());
  map_lines(ids, line_ends, final_ids, tokens.data());
  replace_unknown(tokens);
}

void Remapper::replace_unknown(std::span<TokenId> tokens) {
  TokenId all_bits = 0;
#pragma GCC unroll 16
  for (const TokenId token : tokens) all_bits |= token;
  if (all_bits < kReplacedFlag) return;
  sample_replaced(tokens.first(std::min<std::size_t>(tokens.size(), 2048)));
  std::uint32_t replaced = 0;
  for (TokenId& token : tokens) {
    replaced += token / kReplacedFlag;
    token = token >= kReplacedFlag ? kUnk : token;
  }
  replaced_ += replaced;
}

// A majority vote in each slot keeps the frequent words in bounded memory.
void Remapper::sample_replaced(std::span<const TokenId> tokens) {
  constexpr std::size_t kSlots = 4096;
  replaced_words_.resize(kSlots);
  for (const TokenId token : tokens) {
    if (token <= (kUnlisted | kReplacedFlag)) continue;
    const WordId word = token & ~kReplacedFlag;
    ReplacedWord& slot = replaced_words_[word % kSlots];
    if (slot.count == 0) slot.word = word;
    slot.count += slot.word == word ? 1 : -1;
  }
}

}  // namespace lmprep
