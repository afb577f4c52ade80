#include "tokenizer/piece_cache.hpp"

#include "base/parallel_for.hpp"
#include "base/stop.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLongestCachedFragment = 96;
constexpr std::size_t kFragmentsAtOnce = 32;

}  // namespace

PieceCache::PieceCache(const PieceModel& model, std::shared_ptr<SharedPieceTable> tables,
                       const EncoderOptions& options)
    : model_(model), encoder_(model.make_encoder(options)), tables_(std::move(tables)), options_(options) {}

void PieceCache::encode(const MarkedText& text, const PieceStarts& starts, EncodedTexts& out) {
  if (text.bytes.size() > INT32_MAX - kMiB)
    throw Error(ErrorKind::data, "the text has grown past the limit of 2 GiB", "", 1);
  out.ids.clear();
  out.ids.reserve(model_.most_ids_per_byte() * text.bytes.size());
  out.ends.clear();
  const std::shared_ptr<PieceTable> table = tables_->current();
  table_ = table.get();
  refusals_ = 0;
  encoded_ = &out;
  next_mark_ = text.marks.data();
  try {
    const std::uint32_t* end = encode_batches(text.bytes.data(), starts, out.ids.data());
    out.ids.resize(static_cast<std::size_t>(end - out.ids.data()));
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, "", out.ends.size() + 1);
  }
  if (refusals_ != 0) table->count_refusals(refusals_);
  encoder_->settle(text, starts, out);
}

std::uint32_t* PieceCache::encode_batches(const char* text, const PieceStarts& starts, std::uint32_t* out) {
  const Slices batches{starts.words().size(), kBatchBytes / 64};
  for (std::size_t batch = 0; batch < batches.count(); ++batch) {
    throw_if_stopped(options_.stop);
    const auto words = starts.words().subspan(batches.begin(batch), batches.size(batch));
    // The first edge is the last of the batch before.
    std::uint32_t* const first_new = &edges_[batch == 0 ? 0 : 1];
    const std::uint32_t* last =
        list_starts(options_.kernel, words, static_cast<std::uint32_t>(batch * kBatchBytes), first_new) - 1;
    out = encode_batch(text, static_cast<std::size_t>(last - edges_.data()), out);
    edges_[0] = *last;
  }
  return out;
}

std::uint32_t* PieceCache::encode_batch(const char* text, std::size_t pieces, std::uint32_t* out) {
  const PieceTable::Slots slots = table_->slots();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < pieces; ++i) {
    const Key key = PieceTable::key_of_piece(text + edges_[i], edges_[i + 1] - edges_[i]);
    probes_[i] = {key, slots.home_of(key)};
    __builtin_prefetch(probes_[i].slot);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < pieces; ++i) {
    const PieceTable::Slot& slot = *probes_[i].slot;
    if (slot.holds(probes_[i].key) && slot.value.count <= PieceTable::kInlineIds) [[likely]] {
      const std::uint32_t count = slot.value.count;
      std::memcpy(out, &slot.value, sizeof slot.value);  // the surplus is overwritten
      out += count;
    } else {
      out = encode_slowly({text + edges_[i], edges_[i + 1] - edges_[i]}, probes_[i].key, out);
    }
  }
  return out;
}

[[gnu::noinline]] std::uint32_t* PieceCache::encode_slowly(std::string_view piece, Key key,
                                                           std::uint32_t* out) {
  if (piece.front() == kMarkByte) return encode_mark(out);
  if (piece.size() > PieceTable::kKeyBytes) return encode_long(without_removed(piece), out);
  if (std::uint32_t* end = table_->recall(key, {}, out)) return end;
  std::uint32_t* end = encode_whole(without_removed(piece), out);
  if (!table_->remember(key, {}, {out, end})) ++refusals_;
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

std::uint32_t* PieceCache::encode_whole(std::string_view piece, std::uint32_t* out) {
  if (piece.empty()) return out;
  *out = encoder_->whole_token(piece);
  return *out != kNoToken ? out + 1 : encoder_->encode(piece, out);
}

std::uint32_t* PieceCache::encode_long(std::string_view piece, std::uint32_t* out) {
  if (piece.empty()) return out;
  *out = encoder_->whole_token(piece);
  if (*out != kNoToken) return out + 1;
  cuts_.clear();
  cuts_.push_back(0);
  model_.find_cuts(piece, cuts_, options_.stop);
  cuts_.push_back(static_cast<std::uint32_t>(piece.size()));

  const PieceTable::Slots slots = table_->slots();
  const auto fragment = [&](std::size_t i) {
    return std::string_view(&piece[cuts_[i]], cuts_[i + 1] - cuts_[i]);
  };
  std::array<Key, kFragmentsAtOnce> keys;
  for (std::size_t first = 0; first + 1 < cuts_.size(); first += keys.size()) {
    throw_if_stopped(options_.stop);
    const std::size_t count = std::min(keys.size(), cuts_.size() - 1 - first);
    for (std::size_t i = 0; i < count; ++i) {
      keys[i] = PieceTable::key_of_fragment(fragment(first + i));
      __builtin_prefetch(slots.home_of(keys[i]));
    }
    for (std::size_t i = 0; i < count; ++i) out = encode_fragment(fragment(first + i), keys[i], out);
  }
  return out;
}

std::uint32_t* PieceCache::encode_fragment(std::string_view fragment, Key key, std::uint32_t* out) {
  if (fragment.size() > kLongestCachedFragment) return encoder_->encode(fragment, out);
  const std::string_view hashed = fragment.size() < PieceTable::kKeyBytes ? "" : fragment;
  if (std::uint32_t* end = table_->recall(key, hashed, out)) return end;
  std::uint32_t* end = encoder_->encode(fragment, out);
  if (!table_->remember(key, hashed, {out, end})) ++refusals_;
  return end;
}

}  // namespace lmprep
