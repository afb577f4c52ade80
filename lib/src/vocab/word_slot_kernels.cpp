// The hot loop of the main job. Making keys is bound by its number of instructions, and probing by buckets
// that are not in the core's own caches. So one loop does both, for different words, and the one fills the
// other's waits: while a group of words is probed, the keys of a group far ahead are made, and the buckets of
// one just behind that are fetched. There is one prefetch for each probe, since a CPU drops them in a burst.
//
// A vector holds one key in each of its 128-bit blocks, and a group has four such vectors. Block b of vector
// v is word 4b + v, so that nothing ever has to cross from one block to another, which some CPUs do slowly.
#include "vocab/word_slots.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vocab/word_slot_kernels.cpp"
#include <hwy/foreach_target.h>  // includes this file once per target
#include <hwy/highway.h>

#include "base/masks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lmprep::HWY_NAMESPACE {
namespace {

struct Probing {
  const char* text;
  const std::uint32_t* edges;
  WordBuckets buckets;
  std::uint32_t* offsets;
  std::uint32_t* ids;
  std::uint32_t* retries;

  /// Returns the key that is there.
  HWY_INLINE const WordKey* take_first_slot(std::size_t word) const {
    WordSlot& slot = buckets.at(offsets[word]).front();
    ids[word] = slot.id;
    ++slot.count;
    return &slot.key;
  }

  HWY_INLINE void probe_one(std::uint32_t word) {
    const WordKey key = short_key(text + edges[2 * word], edges[2 * word + 1] - edges[2 * word]);
    offsets[word] = buckets.offset_of(key);
    *retries = word;
    retries += are_equal(key, *take_first_slot(word)) ? 0 : 1;
  }
};

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE std::size_t probe_groups(Probing& /*probing*/, std::size_t /*words*/) { return 0; }

#else

using Parts = hn::CappedTag<std::uint32_t, 8>;
using PartVector = hn::Vec<Parts>;
using KeyBytes = hn::Repartition<std::int8_t, Parts>;

constexpr std::size_t kGroupWords = hn::MaxLanes(Parts());
/// How many words the keys are ahead of the probes.
constexpr std::size_t kLead = 128;
/// The same for the prefetches. They stay clear of offsets that have only just been stored.
constexpr std::size_t kFetchLead = kLead - 2 * kGroupWords;
static_assert(kLead <= kProbeSlack);

struct alignas(64) GroupKeys {
  std::array<std::array<std::uint32_t, kGroupWords>, 4> vectors;
};

/// Block b comes from `address_of(4 * b)`.
template <class AddressOf>
HWY_INLINE PartVector load_blocks(AddressOf address_of) {
  const auto block_of = [&](std::size_t word) HWY_ATTR {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(address_of(word));
    return hn::BitCast(hn::Full128<std::uint32_t>(), hn::LoadU(hn::Full128<std::uint8_t>(), bytes));
  };
#if HWY_MAX_BYTES == 16
  return block_of(0);
#else
  const auto lower = block_of(0);
  return hn::Combine(Parts(), block_of(4), lower);
#endif
}

/// Reduces each key's four parts to one. The results are in the order of the words.
template <class VectorOf, class Reduce>
HWY_INLINE PartVector reduce_keys(VectorOf vector_of, Reduce reduce) {
  const auto halve = [&](auto d, PartVector a, PartVector b) HWY_ATTR {
    const auto lower = hn::InterleaveLower(d, hn::BitCast(d, a), hn::BitCast(d, b));
    const auto upper = hn::InterleaveUpper(d, hn::BitCast(d, a), hn::BitCast(d, b));
    return reduce(hn::BitCast(Parts(), lower), hn::BitCast(Parts(), upper));
  };
  const PartVector front = halve(Parts(), vector_of(0), vector_of(1));
  const PartVector back = halve(Parts(), vector_of(2), vector_of(3));
  return halve(hn::Repartition<std::uint64_t, Parts>(), front, back);
}

/// At most kLongWord.
HWY_INLINE PartVector lengths_of_group(const std::uint32_t* edges) {
  const PartVector lower = hn::LoadU(Parts(), edges);
  const PartVector upper = hn::LoadU(Parts(), edges + kGroupWords);
  const PartVector lengths =
      hn::Sub(hn::ConcatOdd(Parts(), upper, lower), hn::ConcatEven(Parts(), upper, lower));
  return hn::Min(lengths, hn::Set(Parts(), kLongWord));
}

/// Vector `v` of a group, as short_key() makes each of its keys.
HWY_INLINE PartVector make_keys(const char* text, const std::uint32_t* edges, PartVector lengths,
                                std::size_t v) {
  const KeyBytes d;
  const auto places = hn::And(hn::Iota(d, 0), hn::Set(d, 15));
  const auto own_lane = hn::Set(d, static_cast<std::int8_t>(4 * v));
  const auto kept =
      hn::TableLookupBytes(hn::And(hn::BitCast(d, lengths), hn::Set(d, kLongWord - 1)), own_lane);
  const PartVector bytes = load_blocks([&](std::size_t word) { return text + edges[2 * (word + v)]; });
  const auto words = hn::IfThenElseZero(hn::Lt(places, kept), hn::BitCast(d, bytes));
  const auto lane_at_end = hn::IfThenElse(hn::Eq(places, hn::Set(d, 15)), own_lane, hn::Set(d, -128));
  return hn::BitCast(Parts(), hn::Or(words, hn::TableLookupBytesOr0(hn::BitCast(d, lengths), lane_at_end)));
}

/// Sets the keys, and their offsets as WordBuckets::offset_of() gives them.
HWY_INLINE void make_group(const Probing& probing, std::size_t first, GroupKeys& keys) {
  const Parts d;
  const std::uint32_t* edges = probing.edges + 2 * first;
  const PartVector lengths = lengths_of_group(edges);
  const auto products_of = [&](std::size_t v) HWY_ATTR {
    const PartVector made = make_keys(probing.text, edges, lengths, v);
    hn::Store(made, d, keys.vectors[v].data());
    const PartVector folded = hn::Xor(made, hn::ShiftRight<WordBuckets::kFold>(made));
    return hn::Mul(folded, hn::LoadDup128(d, WordBuckets::kFactors.data()));
  };
  const auto add = [](PartVector a, PartVector b) HWY_ATTR { return hn::Add(a, b); };
  const PartVector hashes = hn::ShiftRight<32 - WordBuckets::kMostBits>(reduce_keys(products_of, add));
  hn::StoreU(hn::And(hashes, hn::Set(d, probing.buckets.offset_mask)), d, probing.offsets + first);
}

HWY_INLINE void probe_group(Probing& probing, std::size_t first, const GroupKeys& keys) {
  const Parts d;
  const auto differences_of = [&](std::size_t v) HWY_ATTR {
    const PartVector stored = load_blocks([&](std::size_t word) HWY_ATTR {
      __builtin_prefetch(&probing.buckets.at(probing.offsets[first + word + v + kFetchLead]));
      return probing.take_first_slot(first + word + v);
    });
    return hn::Xor(hn::Load(d, keys.vectors[v].data()), stored);
  };
  const auto either = [](PartVector a, PartVector b) HWY_ATTR { return hn::Or(a, b); };
  const std::uint64_t differing = bits_of(d, hn::Ne(reduce_keys(differences_of, either), hn::Zero(d)));
  const PartVector positions = hn::Load(d, kBitPositions[differing].data());
  hn::StoreU(hn::Add(positions, hn::Set(d, static_cast<std::uint32_t>(first))), d, probing.retries);
  probing.retries += hwy::PopCount(differing);
}

/// Returns how many words it has taken: all that fill a group.
HWY_INLINE std::size_t probe_groups(Probing& probing, std::size_t words) {
  const std::size_t end = words / kGroupWords * kGroupWords;
  std::array<GroupKeys, 2 * kLead / kGroupWords> ring;
  const auto keys_at = [&](std::size_t word) -> GroupKeys& { return ring[word / kGroupWords % ring.size()]; };
  for (std::size_t word = 0; word < std::min(end, kLead); word += kGroupWords)
    make_group(probing, word, keys_at(word));
  for (std::size_t word = 0; word < std::min(end, kFetchLead); ++word)
    __builtin_prefetch(&probing.buckets.at(probing.offsets[word]));
  for (std::size_t word = 0; word < end; word += kGroupWords) {
    if (word + kLead < end) make_group(probing, word + kLead, keys_at(word + kLead));
    probe_group(probing, word, keys_at(word));
  }
  return end;
}

#endif

}  // namespace

// NOLINTBEGIN(readability-non-const-parameter): it does not see them go into Probing
HWY_FLATTEN std::uint32_t* probe_first_slots(const char* text, std::span<const std::uint32_t> edges,
                                             WordBuckets buckets, std::uint32_t* offsets, std::uint32_t* ids,
                                             std::uint32_t* retries) {
  const std::size_t words = edges.size() / 2;
  Probing probing{text, edges.data(), buckets, offsets, ids, retries};
  for (std::size_t word = probe_groups(probing, words); word < words; ++word)
    probing.probe_one(static_cast<std::uint32_t>(word));
  return probing.retries;
}
// NOLINTEND(readability-non-const-parameter)

}  // namespace lmprep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "base/kernel_dispatch.hpp"

namespace lmprep {

ProbeFirstSlots first_slot_prober(Kernel kernel) { return LMPREP_DISPATCH(kernel, probe_first_slots); }

}  // namespace lmprep
#endif
