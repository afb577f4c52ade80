#include "tokenizer/piece_cache.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>

#include "base/parallel_for.hpp"
#include "base/prefetch.hpp"
#include "base/stop.hpp"
#include "tokenizer/models/byte_cuts.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

/// Enough for a deep indentation in space marks.
constexpr std::size_t kLongestCached = 256;

/// Reads and writes up to 16 ids too many, since most runs are shorter and a fixed size needs no branch.
std::uint32_t* copy_ids(const std::uint32_t* ids, std::size_t count, std::uint32_t* out) {
  constexpr std::size_t kUsualCount = 16;
  if (count > kUsualCount) return std::copy_n(ids, count, out);
  std::memcpy(out, ids, kUsualCount * sizeof *ids);
  return out + count;
}

/// Scripts without blanks between words have characters of three bytes.
bool may_be_clause(std::string_view long_piece) {
  return is_continuation(long_piece.end()[-1]) && is_continuation(long_piece.end()[-2]);
}

}  // namespace

PieceCache::PieceCache(const PieceModel& model, std::shared_ptr<SharedPieceTable> tables,
                       const EncoderOptions& options)
    : model_(model), encoder_(model.make_encoder(options)), tables_(std::move(tables)), options_(options) {
  misses_.reserve(kMostGaps);  // gaps point to them
}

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
  out_ = out.ids.data();
  next_mark_ = text.marks.data();
  hit_ids_ = 0;
  gaps_.clear();
  encoder_->begin(text, starts);
  const ByteCuts* const cuts = model_.byte_cuts();
  if (cuts != nullptr) cuts->cut(text, starts, cut_starts_, options_.stop);
  const PieceStarts& parts = cuts != nullptr ? cut_starts_ : starts;
  try {
    encode_batches(text.bytes.data(), parts);
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, "", out.ends.size() + 1);
  }
  out.ids.resize(static_cast<std::size_t>(out_ - out.ids.data()));
  if (refusals_ != 0) table->count_refusals(refusals_);
  encoder_->settle(text, parts, out);
}

void PieceCache::encode_batches(const char* text, const PieceStarts& starts) {
  const Slices batches{starts.words().size(), kBatchBytes / 64};
  for (std::size_t batch = 0; batch < batches.count(); ++batch) {
    throw_if_stopped(options_.stop);
    const auto words = starts.words().subspan(batches.begin(batch), batches.size(batch));
    // The first edge is the last of the batch before.
    std::uint32_t* const first_new = &edges_[batch == 0 ? 0 : 1];
    const std::uint32_t* last =
        list_starts(options_.kernel, words, static_cast<std::uint32_t>(batch * kBatchBytes), first_new) - 1;
    const auto pieces = static_cast<std::size_t>(last - edges_.data());
    if (table_->width() == PieceTable::Width::narrow) {
      encode_batch<PieceTable::Width::narrow>(text, pieces);
    } else {
      encode_batch<PieceTable::Width::wide>(text, pieces);
    }
    edges_[0] = *last;
    if (hit_ids_ >= kMostHitIds) fill_gaps();
  }
  fill_gaps();
}

template <PieceTable::Width kWidth>
void PieceCache::encode_batch(const char* text, std::size_t pieces) {
  const PieceTable::Slots slots = table_->slots();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < pieces; ++i) {
    const Key key = PieceTable::key_of_piece(text + edges_[i], edges_[i + 1] - edges_[i]);
    probes_[i] = {key, slots.home_of(key)};
    prefetch_line(probes_[i].slot);
  }
  std::size_t hit_ids = hit_ids_;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < pieces; ++i) {
    const PieceTable::Slot& slot = *probes_[i].slot;
    if (slot.holds(probes_[i].key) && slot.value.is_inline()) [[likely]] {
      const std::uint32_t count = slot.value.count;
      slot.value.copy_to(&hits_[hit_ids], kWidth);
      hit_ids += count;
    } else {
      hit_ids_ = hit_ids;
      leave_gap({text + edges_[i], edges_[i + 1] - edges_[i]}, probes_[i].key);
      hit_ids = hit_ids_;
    }
  }
  hit_ids_ = hit_ids;
}

[[gnu::noinline]] void PieceCache::leave_gap(std::string_view piece, Key key) {
  if (piece.front() == kMarkByte) return add_gap(Gap::Kind::mark, piece, key);
  const bool fits_key = piece.size() <= PieceTable::kKeyBytes;
  piece = without_removed(piece);
  if (piece.empty()) return;
  if (fits_key) return add_gap(Gap::Kind::piece, piece, key);
  if (piece.size() <= PieceTable::kKeyBytes)
    return add_gap(Gap::Kind::piece, piece, PieceTable::key_of_piece(piece.data(), piece.size()));
  if (piece.size() <= kLongestCached && !may_be_clause(piece))
    return add_gap(Gap::Kind::piece, piece, PieceTable::key_of_long_piece(piece));
  leave_gaps_for_fragments(piece);
}

void PieceCache::leave_gaps_for_fragments(std::string_view piece) {
  if (const std::uint32_t id = encoder_->whole_token(piece); id != kNoToken) {
    hits_[hit_ids_++] = id;
    return;
  }
  cuts_.clear();
  cuts_.push_back(0);
  model_.find_cuts(piece, cuts_, options_.stop);
  cuts_.push_back(static_cast<std::uint32_t>(piece.size()));
  for (std::size_t i = 0; i + 1 < cuts_.size(); ++i) {
    const std::string_view fragment(&piece[cuts_[i]], cuts_[i + 1] - cuts_[i]);
    if (fragment.size() <= kLongestCached) {
      add_gap(Gap::Kind::fragment, fragment, PieceTable::key_of_fragment(fragment));
    } else {
      add_gap(Gap::Kind::uncached, fragment, {});
    }
  }
}

inline void PieceCache::add_gap(Gap::Kind kind, std::string_view text, Key key) {
  table_->prefetch(key);
  gaps_.push_back({kind, text, key, hit_ids_});
  if (gaps_.size() == kMostGaps) fill_gaps();
}

void PieceCache::fill_gaps() {
  throw_if_stopped(options_.stop);
  look_up_gaps();
  if (!misses_.empty()) encoder_->encode_ahead(misses_);
  std::uint32_t* out = out_;
  std::size_t copied = 0;
  for (const Gap& gap : gaps_) {
    out = copy_ids(&hits_[copied], gap.place - copied, out);
    copied = gap.place;
    out = fill_gap(gap, out);
  }
  out_ = copy_ids(&hits_[copied], hit_ids_ - copied, out);
  hit_ids_ = 0;
  gaps_.clear();
}

// A new word often comes several times in a row. Only the first is a miss, since by their turn the others
// find it in the table.
void PieceCache::look_up_gaps() {
  constexpr std::size_t kSeenBits = 4096;
  std::bitset<kSeenBits> is_seen;
  const std::size_t ids_per_byte = model_.most_ids_per_byte();
  missed_ids_.reserve(kMostGaps * kLongestCached * ids_per_byte);
  std::uint32_t* room = missed_ids_.data();
  misses_.clear();
  for (Gap& gap : gaps_) {
    if (gap.kind == Gap::Kind::mark || gap.kind == Gap::Kind::uncached) continue;
    gap.slot = table_->find(gap.key);
    if (gap.slot != nullptr) continue;
    auto was_seen = is_seen[(gap.key.hash() >> 32) % kSeenBits];
    if (was_seen) continue;
    was_seen = true;
    if (gap.kind == Gap::Kind::piece && encoder_->whole_token(gap.text) != kNoToken) continue;
    gap.miss = &misses_.emplace_back(MissedPiece{gap.text, room});
    room += gap.text.size() * ids_per_byte;
  }
}

inline std::uint32_t* PieceCache::fill_gap(const Gap& gap, std::uint32_t* out) {
  if (gap.kind == Gap::Kind::mark) return encode_mark(out);
  if (gap.kind == Gap::Kind::uncached) return encoder_->encode(gap.text, out);
  const PieceTable::Slot* slot =
      gap.slot == nullptr && gap.miss == nullptr ? table_->find(gap.key) : gap.slot;
  std::uint32_t* const end = slot != nullptr ? table_->recall(*slot, gap.key, gap.text, out) : nullptr;
  return end != nullptr ? end : encode_and_remember(gap, out);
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

std::uint32_t* PieceCache::encode_and_remember(const Gap& gap, std::uint32_t* out) {
  std::uint32_t* end = out + 1;
  if (gap.miss != nullptr && gap.miss->ids_end != nullptr) {
    end = copy_ids(gap.miss->ids, static_cast<std::size_t>(gap.miss->ids_end - gap.miss->ids), out);
  } else {
    *out = gap.kind == Gap::Kind::piece ? encoder_->whole_token(gap.text) : kNoToken;
    if (*out == kNoToken) end = encoder_->encode(gap.text, out);
    if (!encoder_->holds_anywhere()) return end;
  }
  if (!table_->remember(gap.key, gap.text, {out, end})) ++refusals_;
  return end;
}

}  // namespace lmprep
