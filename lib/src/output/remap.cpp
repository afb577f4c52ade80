#include "output/remap.hpp"

#include <algorithm>
#include <cstring>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

/// How many tokens end_lines() copies at once.
constexpr std::size_t kStep = 16;

/// Scalar loads, because a gather instruction is slower on many CPUs.
template <class Id>
void look_up(std::span<const Id> ids, const TokenId* final_ids, TokenId* __restrict out) {
  if (final_ids == nullptr) {
    std::ranges::copy(ids, out);
    return;
  }
  constexpr std::size_t kAhead = 512;
  std::size_t done = 0;
  for (; done + kStep <= ids.size(); done += kStep) {
    __builtin_prefetch(ids.data() + done + kAhead);
    for (std::size_t i = done; i < done + kStep; ++i) out[i] = final_ids[ids[i]];
  }
  for (; done < ids.size(); ++done) out[done] = final_ids[ids[done]];
}

/// Makes room in `out` for the tokens of a chunk, and returns where its ids are to wait for end_lines(). That
/// is so far behind the tokens' start that no step of copying overwrites an id before it is read.
std::span<TokenId> make_room(std::size_t ids, std::size_t lines, Buffer<TokenId>& out) {
  out.reserve(out.size() + lines + kStep + ids);
  return {out.end() + lines + kStep, ids};
}

/// Appends the ids that wait in `out`, with `</s>` at each line end. Returns whether any may be replaced.
bool end_lines(std::span<const TokenId> ids, std::span<const std::uint32_t> line_ends, Buffer<TokenId>& out) {
  using Vector = TokenId __attribute__((vector_size(16)));
  constexpr std::size_t kLanes = sizeof(Vector) / sizeof(TokenId);
  Vector all_bits{};
  TokenId* to = out.end();
  std::size_t begin = 0;
  // Whole steps only, so that a short line costs no unpredictable branch. The surplus is overwritten.
  const auto copy_to = [&](std::size_t end) {
    std::size_t done = 0;
    do {
      for (std::size_t lane = 0; lane < kStep; lane += kLanes) {
        const auto some = load<Vector>(ids.data() + begin + done + lane);
        std::memcpy(to + done + lane, &some, sizeof some);
        all_bits |= some;
      }
      done += kStep;
    } while (begin + done < end);
    to += end - begin;
    begin = end;
  };
  for (const std::uint32_t end : line_ends) {
    copy_to(end);
    *to++ = kEos;
  }
  copy_to(ids.size());
  out.extend(ids.size() + line_ends.size());
  return (all_bits[0] | all_bits[1] | all_bits[2] | all_bits[3]) >= kReplacedFlag;
}

}  // namespace

void Remapper::remap(std::span<const WordId> ids, std::span<const std::uint32_t> line_ends,
                     const TokenId* final_ids, Buffer<TokenId>& out) {
  const std::size_t first = out.size();
  const std::span<TokenId> mapped = make_room(ids.size(), line_ends.size(), out);
  look_up(ids, final_ids, mapped.data());
  if (end_lines(mapped, line_ends, out)) replace_unknown(std::span(out).subspan(first));
}

// The low halves are mapped as if they were whole ids, and then the few tokens for which they are not.
void Remapper::remap(const PackedIds& ids, std::span<const std::uint32_t> line_ends, const TokenId* final_ids,
                     Buffer<TokenId>& out) {
  if (!ids.verbatim.empty()) return remap(ids.verbatim, line_ends, final_ids, out);
  const std::size_t first = out.size();
  const std::span<TokenId> mapped = make_room(ids.lows.size(), line_ends.size(), out);
  look_up(ids.lows, final_ids, mapped.data());
  for (std::size_t i = 0; i < ids.highs.size(); ++i)
    mapped[ids.wide_positions[i]] = final_ids != nullptr ? final_ids[ids.wide_id(i)] : ids.wide_id(i);
  if (end_lines(mapped, line_ends, out)) replace_unknown(std::span(out).subspan(first));
}

void Remapper::replace_unknown(std::span<TokenId> tokens) {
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
