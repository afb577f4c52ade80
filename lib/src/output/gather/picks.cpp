#include "output/gather/picks.hpp"

#include <numeric>
#include <utility>

#include "base/stop.hpp"
#include "output/packed_arrays.hpp"

namespace lmprep {
namespace {

/// The most rows between two picks that are cheaper to read than to skip. Without an index, none can be
/// skipped.
std::uint64_t widest_gap_in(const RowShard& shard) {
  constexpr std::uint64_t kTokensWorthSkipping = 32 * kKiB;
  return shard.measure == RowShard::Measure::rows ? shard.unit_length(kTokensWorthSkipping) : UINT64_MAX;
}

}  // namespace

void PickList::add(std::uint32_t unit, std::uint32_t row, const std::optional<RowPiece>& piece) {
  if (!reaches(unit, row)) readings.push_back({unit});
  ++readings.back().picks;
  picks.push_back(piece ? kFirstPiece + static_cast<std::uint32_t>(pieces.size()) : row);
  if (piece) pieces.push_back(*piece);
}

void PickList::send(BlockSink& sink, std::size_t channel) {
  if (!picks.empty()) sink.add(channel, 0, pack_arrays(readings, picks, pieces, places));
  readings.clear();
  picks.clear();
  pieces.clear();
  places.clear();
}

PickReader::PickReader(const RowSet& set, const BlockSource& lists, std::stop_token stop)
    : set_(set),
      lists_(lists),
      stop_(std::move(stop)),
      reader_(set, RowReader::Ids::checked_before, RowReader::Tags::read) {}

void PickReader::read(const Block& list, const Visit& visit) {
  unpack_arrays(lists_.read(list, buffer_), list_.readings, list_.picks, list_.pieces, list_.places);
  std::size_t next = 0;
  for (const PickList::Reading& reading : list_.readings) {
    const RowUnit unit = set_.units[reading.unit];
    const std::uint64_t widest_gap = widest_gap_in(set_.shards[unit.shard]);
    for (const std::size_t last = next + reading.picks; next != last;) {
      std::size_t end = next + 1;
      while (end != last && row_at(end) - row_at(end - 1) <= widest_gap) ++end;
      read_stretch(unit, std::exchange(next, end), end, visit);
    }
  }
}

void PickReader::read_stretch(const RowUnit& unit, std::size_t next, std::size_t end, const Visit& visit) {
  std::uint32_t number = row_at(next);
  reader_.read({unit, number, row_at(end - 1) + 1}, [&](const Row& row) {
    for (; next != end && row_at(next) == number; ++next) {
      throw_if_stopped(stop_);
      const std::uint32_t pick = list_.picks[next];
      visit(pick < PickList::kFirstPiece ? row : cut(row, list_.pieces[pick - PickList::kFirstPiece]),
            list_.places.empty() ? nullptr : &list_.places[next]);
    }
    ++number;
  });
  if (next != end) throw changed_rows_error();
}

const Row& PickReader::cut(const Row& row, const RowPiece& piece) {
  const Row::Track& whole = row.tracks[0];
  const std::size_t size = whole.ids.size;
  if (piece.end + piece.tail > size || piece.first_sentence + piece.sentences > row.sentences.size())
    throw changed_rows_error();
  const auto copy_tokens = [&](const char* values, std::size_t width, Buffer<char>& out) {
    out.clear();
    out.append({values, piece.head * width});
    out.append({values + piece.begin * width, (piece.end - piece.begin) * width});
    out.append({values + (size - piece.tail) * width, piece.tail * width});
    return out.data();
  };
  cut_ = row;
  cut_.tracks[0].ids = {copy_tokens(whole.ids.data, whole.ids.width, ids_), piece.tokens(), whole.ids.width};
  for (const Column column : set_.form.tracks[0].columns)
    cut_.tracks[0].columns[column] = copy_tokens(whole.columns[column], 1, columns_[column]);

  // The first sentence gains the head, and the last has what the others leave.
  const auto touched = row.sentences.subspan(piece.first_sentence, piece.sentences);
  sentences_.assign(touched.begin(), touched.end());
  sentences_.front() = piece.head + sentences_.front() - (piece.begin - piece.sentence_begin);
  sentences_.back() = piece.tokens() - std::accumulate(sentences_.begin(), sentences_.end() - 1, 0U);
  cut_.sentences = sentences_;
  return cut_;
}

}  // namespace lmprep
