#include "tokenizer/piece_cache.hpp"

#include <bit>

#include "base/hash.hpp"
#include "base/parallel_for.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kKeyBytes = 16;
constexpr std::size_t kInlineIds = 3;
constexpr std::size_t kLongestCachedPiece = 256;
/// A cache has at most 2^26 bytes.
constexpr unsigned kMostCacheBits = 26;

/// A key's last byte tells these from pieces, since UTF-8 has no such bytes.
constexpr std::uint64_t kFragmentTag = std::uint64_t{0xFD} << 56;
constexpr std::uint64_t kLongTag = std::uint64_t{0xFC} << 56;
constexpr std::uint64_t kBlockedTag = std::uint64_t{0xFB} << 56;

/// By a piece's size. All longer pieces share the last, and have the key of a mark, which is in no slot.
constexpr auto kKeyPadding = [] {
  std::array<std::array<std::uint64_t, kKeyBytes + 2>, 2> halves{};
  for (std::size_t size = 0; size <= kKeyBytes + 1; ++size) {
    for (std::size_t byte = size % (kKeyBytes + 1); byte < kKeyBytes; ++byte)
      halves[byte / 8][size] |= std::uint64_t{0xFF} << (byte % 8 * 8);
  }
  return halves;
}();

}  // namespace

PieceCache::PieceCache(const BpeModel& model, const MergeTable& table, Kernel kernel, std::size_t bytes)
    : model_(model),
      table_(table),
      kernel_(kernel),
      merger_(model, table),
      memory_(std::bit_floor(std::clamp(bytes, sizeof(Bucket), std::size_t{1} << kMostCacheBits))),
      buckets_{memory_.as<char>(), memory_.size() - sizeof(Bucket)} {
  block_zero_key();
}

// An empty slot is all zeros, and so is the key of sixteen NULs.
void PieceCache::block_zero_key() { buckets_.of({})->fill({{0, kBlockedTag}, {}}); }

// Multiply and shift is a weak hash, but a collision here costs only time.
PieceCache::Bucket* PieceCache::Buckets::of(Key key) const {
  const std::uint64_t hash = key.low * 0x9E3779B97F4A7C15 + key.high * 0xC2B2AE3D27D4EB4F;
  return reinterpret_cast<Bucket*>(first + (hash >> (64 - kMostCacheBits) & offset_mask));
}

PieceCache::Key PieceCache::key_of(const char* piece, std::size_t size) {
  size = std::min(size, kKeyBytes + 1);
  return {load<std::uint64_t>(piece) | kKeyPadding[0][size],
          load<std::uint64_t>(piece + 8) | kKeyPadding[1][size]};
}

void PieceCache::encode(const MarkedText& text, const PieceStarts& starts, EncodedTexts& out) {
  out.ids.clear();
  out.ids.reserve(text.bytes.size());  // no byte gives more than one id
  out.ends.clear();
  encoded_ = &out;
  next_mark_ = text.marks.data();
  std::uint32_t* end = out.ids.data();
  const Slices batches{starts.words().size(), kBatchBytes / 64};
  for (std::size_t batch = 0; batch < batches.count(); ++batch) {
    // The first edge is the last of the batch before.
    const std::uint32_t* last =
        list_starts(kernel_, starts.words().subspan(batches.begin(batch), batches.size(batch)),
                    static_cast<std::uint32_t>(batch * kBatchBytes), &edges_[batch == 0 ? 0 : 1]) -
        1;
    end = encode_batch(text.bytes.data(), static_cast<std::size_t>(last - edges_.data()), end);
    edges_[0] = *last;
  }
  out.ids.resize(static_cast<std::size_t>(end - out.ids.data()));
}

// Two passes over the batch, so that the memory accesses of many pieces overlap.
std::uint32_t* PieceCache::encode_batch(const char* text, std::size_t pieces, std::uint32_t* out) {
  const Buckets buckets = buckets_;  // a copy, which the stores below cannot change
#pragma GCC unroll 4
  for (std::size_t i = 0; i < pieces; ++i) {
    const Key key = key_of(text + edges_[i], edges_[i + 1] - edges_[i]);
    probes_[i] = {key, buckets.of(key)};
    __builtin_prefetch(probes_[i].bucket);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < pieces; ++i) {
    const Slot& slot = probes_[i].bucket->front();
    const std::uint32_t count = slot.value.count;
    if (slot.key == probes_[i].key && count <= kInlineIds) [[likely]] {
      std::memcpy(out, &slot.value, sizeof(Value));  // the surplus is overwritten
      out += count;
    } else {
      out = encode_slowly({text + edges_[i], edges_[i + 1] - edges_[i]}, probes_[i], out);
    }
  }
  return out;
}

[[gnu::noinline]] std::uint32_t* PieceCache::encode_slowly(std::string_view piece, const Probe& probe,
                                                           std::uint32_t* out) {
  if (piece.front() == kMarkByte) return encode_mark(out);
  if (piece.front() == kRemovedByte) return out;
  if (piece.size() > kKeyBytes) return encode_long(piece, out);
  if (std::uint32_t* end = recall(probe, {}, out)) return end;
  std::uint32_t* end = find_whole_token(piece, out);
  if (end == nullptr) end = merger_.merge(piece, out);
  remember(probe, {}, {out, end});
  return end;
}

std::uint32_t* PieceCache::encode_mark(std::uint32_t* out) {
  const std::uint32_t mark = *next_mark_++;
  if (mark == MarkedText::kEndOfText) {
    encoded_->ends.push_back(static_cast<std::uint32_t>(out - encoded_->ids.data()));
  } else {
    *out++ = mark;
  }
  return out;
}

// A long piece, such as a Chinese clause, seldom comes again. The fragments that no token spans do.
std::uint32_t* PieceCache::encode_long(std::string_view piece, std::uint32_t* out) {
  if (std::uint32_t* end = find_whole_token(piece, out)) return end;
  std::size_t begin = 0;
  for (std::size_t end = 1; end < piece.size(); ++end) {
    if (table_.may_join(&piece[end - 1])) continue;
    out = encode_fragment(piece.substr(begin, end - begin), out);
    begin = end;
  }
  return encode_fragment(piece.substr(begin), out);
}

std::uint32_t* PieceCache::encode_fragment(std::string_view fragment, std::uint32_t* out) {
  if (fragment.size() > kLongestCachedPiece) return merger_.merge(fragment, out);
  const std::string_view long_piece = fragment.size() < kKeyBytes ? "" : fragment;
  Key key = key_of(fragment.data(), fragment.size());
  key.high = key.high << 8 >> 8 | kFragmentTag;  // as a whole piece, the same bytes might have other ids
  if (!long_piece.empty()) key = {hash_word(fragment), fragment.size() | kLongTag};
  const Probe probe{key, buckets_.of(key)};
  if (std::uint32_t* end = recall(probe, long_piece, out)) return end;
  std::uint32_t* end = merger_.merge(fragment, out);
  remember(probe, long_piece, {out, end});
  return end;
}

std::uint32_t* PieceCache::find_whole_token(std::string_view piece, std::uint32_t* out) {
  if (!model_.ignores_merges) return nullptr;
  spelling_.clear();
  append_spelling(piece, spelling_);
  const auto id = model_.tokens.find(spelling_);
  if (id) *out++ = *id;
  return id ? out : nullptr;
}

std::uint32_t* PieceCache::recall(const Probe& probe, std::string_view long_piece, std::uint32_t* out) {
  Bucket& bucket = *probe.bucket;
  if (!(bucket[0].key == probe.key)) {
    if (!(bucket[1].key == probe.key)) return nullptr;
    std::swap(bucket[0], bucket[1]);
  }
  const Value& value = bucket[0].value;
  if (long_piece.empty() && value.count <= kInlineIds) {
    std::memcpy(out, &value, sizeof value);
    return out + value.count;
  }
  const std::uint32_t* ids = &overflow_[value.ids[0]];
  if (long_piece != std::string_view(reinterpret_cast<const char*>(ids + value.count), long_piece.size()))
    return nullptr;
  return std::copy_n(ids, value.count, out);
}

void PieceCache::remember(const Probe& probe, std::string_view long_piece,
                          std::span<const std::uint32_t> ids) {
  Value value{{}, static_cast<std::uint32_t>(ids.size())};
  if (long_piece.empty() && ids.size() <= kInlineIds) {
    std::ranges::copy(ids, value.ids.begin());
  } else {
    if (sizeof(std::uint32_t) * overflow_.size() > memory_.size() / 2) {
      std::memset(memory_.as<char>(), 0, memory_.size());
      overflow_.clear();
      block_zero_key();
    }
    value.ids[0] = static_cast<std::uint32_t>(overflow_.size());
    overflow_.append(ids);
    long_piece.copy(reinterpret_cast<char*>(overflow_.extend(divide_up(long_piece.size(), 4)).data()),
                    long_piece.size());
  }
  Bucket& bucket = *probe.bucket;
  bucket[bucket[0].value.count == 0 ? 0 : 1] = {probe.key, value};
}

}  // namespace lmprep
