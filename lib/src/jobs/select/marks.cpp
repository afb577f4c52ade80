#include "jobs/select/marks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/stop.hpp"
#include "base/strings.hpp"
#include "jobs/select/words/example_bands.hpp"
#include "jobs/select/words/minhash.hpp"
#include "jobs/select/words/test_texts.hpp"
#include "output/gather/windows.hpp"
#include "rows/row_reader.hpp"

namespace lmprep {
namespace {

template <class T>
void append_mark(const T& value, std::string& array) {
  array.append(bytes_of(std::span(&value, 1)));
}

/// What the workers share to see words in rows. All is by track, without the alignments.
class RowWords {
 public:
  RowWords(Job& job, const SelectPlan& plan, Staging& staging) {
    const SelectOptions& options = plan.options;
    if (!needs_words(options)) return;
    job.begin_phase("words");
    for (const InputTrack& track : plan.inputs.tracks) {
      if (track.holds_alignments) continue;
      spellings_.push_back(track.detokenizer->spellings(job.workers().loop()));
      tables.emplace_back(spellings_.back(), job.workers().loop());
    }
    if (!options.exclude.empty()) tests.emplace(index_test_texts(job, options, plan.tests, staging));
  }

  std::vector<TokenWords> tables;
  std::optional<TestIndex> tests;

 private:
  std::deque<Spellings> spellings_;
};

/// One worker's.
class Marker {
 public:
  Marker(Job& job, const SelectPlan& plan, const RowWords& words)
      : job_(job),
        options_(plan.options),
        set_(plan.set()),
        words_(words),
        reader_(set_, RowReader::Ids::unchecked),
        runs_(words.tests ? words.tests->longest() : 0),
        minhasher_({options_.shingle, options_.bands, options_.band_size}, job.kernel()),
        example_bands_(minhasher_),
        seeks_inner_delimiter_(set_.form.delimiter && plan.is_newly_read_by_delimiter()) {
    for (const TrackForm& track : set_.form.tracks) sides_ += track.holds_alignments ? 0 : 1;
  }

  void mark_unit(std::size_t unit, Marks& marks) {
    digest_share_of_files(unit, marks[kDigestShares]);
    std::uint64_t rows = 0;
    measures_.clear();
    reader_.read(unit, [&](const Row& row) {
      ++rows;
      RowSizes::measure(row, set_.form, measures_);
      mark_row(row, marks);
    });
    append_mark(rows, marks[kUnitRows]);
    marks[kMeasures].append(bytes_of(measures_));
  }

 private:
  // A unit takes the same fraction of each file as of the shard. That is about where its own rows lie, so the
  // storage is read only once.
  void digest_share_of_files(std::size_t number, std::string& shares) {
    const RowUnit& unit = set_.units[number];
    const RowShard& shard = set_.shards[unit.shard];
    for (std::size_t file = shard.first_file; file < shard.first_file + shard.files; ++file) {
      const std::uint64_t size = set_.files[file].status.size;
      const std::uint64_t step = size > 64 * kMiB ? 256 * kKiB : 64 * kKiB;
      const auto bound_at = [&](std::uint64_t place) {
        const double fraction = static_cast<double>(place) / static_cast<double>(shard.length);
        return static_cast<std::uint64_t>(fraction * static_cast<double>(size)) / step * step;
      };
      const std::uint64_t begin = unit.begin == 0 ? 0 : bound_at(unit.begin);
      const std::uint64_t end = unit.end == shard.length ? size : bound_at(unit.end);
      if (begin == end) continue;
      const os::File opened = os::File::open(set_.files[file].path);
      DigestShare share{file};
      for (std::uint64_t at = begin; at < end; at += block_.size()) {
        block_.resize(std::min<std::uint64_t>(end - at, 512 * kKiB));
        opened.read_at(at, block_);
        share.hash += hash_of_blocks(at, bytes_of(block_));
      }
      append_mark(share, shares);
    }
  }

  void mark_row(const Row& row, Marks& marks) {
    Fate fate = judge_lengths(row);
    if (fate == Fate::kept && words_.tests) {
      if (const std::optional<TestLine> line = find_test_text(row)) {
        fate = Fate::contaminated;
        append_mark(*line, marks[kTestMatches]);
      }
    }
    const bool needs_hash =
        fate == Fate::kept && (options_.dedup != Dedup::none || options_.valid_fraction != 0);
    const Hash128 hash = needs_hash ? hash_ids(row) : Hash128();
    const bool is_held_out = static_cast<double>(hash.high >> 11) < options_.valid_fraction * 0x1p53;
    if (fate == Fate::kept && is_held_out) fate = Fate::held_out;
    append_mark(fate, marks[kFateMarks]);
    if (seeks_inner_delimiter_ && !is_dropped(fate)) warn_of_inner_delimiter(row);
    if (options_.dedup != Dedup::none) append_mark(with_mask(hash, row), marks[kIdHashes]);
    if (options_.dedup != Dedup::near) return;

    std::size_t array = kFirstBand;
    for (const std::uint64_t key : is_dropped(fate) ? minhasher_.finish() : bands_of(row))
      append_mark(key, marks[array++]);
  }

  /// Empty if the row has none. It leaves out the delimiter, as the ids that are compared do.
  std::string_view mask_of(const Row& row) const {
    const Row::Track& track = row.tracks[0];
    if (track.columns[Column::mask] == nullptr) return {};
    const IdRun body = without_delimiter(track.ids, set_.form);
    return {track.columns[Column::mask] + (body.data == track.ids.data ? 0 : 1), body.size};
  }

  /// The same ids under another mask teach something else, and are no copy.
  Hash128 with_mask(Hash128 ids, const Row& row) const {
    const std::string_view mask = mask_of(row);
    if (!mask.empty() && ids != Hash128()) ids.high = hash_block(mask, ids.high);
    return ids;
  }

  std::span<const std::uint64_t> bands_of(const Row& row) {
    const std::string_view mask = mask_of(row);
    if (mask.find('\0') != std::string_view::npos)
      return example_bands_.of(without_delimiter(row.tracks[0].ids, set_.form), mask, words_.tables[0]);
    for (std::size_t side = 0; side < sides_; ++side) minhasher_.add(words_of(row, side), side);
    return minhasher_.finish();
  }

  void warn_of_inner_delimiter(const Row& row) {
    const std::uint32_t delimiter = *set_.form.delimiter;
    const auto holds_it = [&](auto ids) { return std::ranges::find(ids, delimiter) != ids.end(); };
    if (!without_delimiter(row.tracks[0].ids, set_.form).visit(holds_it)) return;
    seeks_inner_delimiter_ = false;
    job_.warn_once({fmt::format("some rows have the delimiter {} within them, and a trainer that finds this "
                                "format's documents by it will cut them there",
                                delimiter),
                    options_.output});
  }

  // Moses divides in floating point, and drops a pair with an empty side.
  Fate judge_lengths(const Row& row) const {
    const std::size_t first = without_delimiter(row.tracks[0].ids, set_.form).size;
    const std::size_t last = without_delimiter(row.tracks[sides_ - 1].ids, set_.form).size;
    const std::size_t shorter = std::min(first, last);
    const std::size_t longer = std::max(first, last);
    if (shorter < options_.min_tokens) return Fate::too_short;
    if (longer > options_.max_tokens.value_or(UINT64_MAX)) return Fate::too_long;
    if (options_.max_ratio == 0) return Fate::kept;
    const bool is_even =
        shorter != 0 && static_cast<double>(longer) / static_cast<double>(shorter) <= options_.max_ratio;
    return is_even ? Fate::kept : Fate::lopsided;
  }

  std::optional<TestLine> find_test_text(const Row& row) {
    for (std::size_t side = 0; side < sides_; ++side) {
      const auto line = words_.tests->find(words_of(row, side), runs_);
      if (line) return line;
    }
    return std::nullopt;
  }

  /// The end of a document's sentence ends a word.
  std::span<const std::uint64_t> words_of(const Row& row, std::size_t side) {
    const TokenWords& table = words_.tables[side];
    const IdRun all = row.tracks[side].ids;
    const IdRun body = without_delimiter(all, set_.form);
    hashes_.clear();
    if (side != 0 || row.sentences.size() < 2) {
      hasher_.hash_ids(body, table, hashes_);
      return hashes_;
    }
    const std::size_t skipped = body.data == all.data ? 0 : 1;
    std::size_t begin = 0;
    std::size_t sentence_end = 0;
    for (const std::uint32_t size : row.sentences) {
      sentence_end += size;
      const std::size_t end = std::min(std::max(sentence_end, skipped) - skipped, body.size);
      hasher_.hash_ids(body.part(begin, end - begin), table, hashes_);
      begin = end;
    }
    return hashes_;
  }

  Hash128 hash_ids(const Row& row) {
    std::array<Hash128, 2> sides;
    for (std::size_t side = 0; side < sides_; ++side)
      sides[side] = hash_side(without_delimiter(row.tracks[side].ids, set_.form));
    return sides_ == 1 ? sides[0] : hash_wide(bytes_of(sides), 0);
  }

  // By the ids' values, however they are stored: 16 bits each if they all fit.
  Hash128 hash_side(IdRun ids) {
    if (ids.width == 2) return hash_wide(ids.bytes(), 0);
    narrow_.resize(ids.size);
    std::uint32_t all_bits = 0;
    ids.visit([&](auto wide) {
      for (const std::uint32_t id : wide) all_bits |= id;
      if (all_bits > UINT16_MAX) return;
      std::ranges::transform(wide, narrow_.begin(),
                             [](std::uint32_t id) { return static_cast<std::uint16_t>(id); });
    });
    return all_bits > UINT16_MAX ? hash_wide(ids.bytes(), 1) : hash_wide(bytes_of(narrow_), 0);
  }

  Job& job_;
  const SelectOptions& options_;
  const RowSet& set_;
  const RowWords& words_;
  std::size_t sides_ = 0;
  RowReader reader_;
  WordHasher hasher_;
  WordRuns runs_;
  MinHasher minhasher_;
  ExampleBands example_bands_;
  bool seeks_inner_delimiter_;
  WordHashes hashes_;
  Buffer<std::uint16_t> narrow_;
  Buffer<char> block_;
  std::vector<std::uint32_t> measures_;
};

std::uint64_t bytes_in_unit(const RowSet& set, std::size_t number) {
  const RowUnit& unit = set.units[number];
  const RowShard& shard = set.shards[unit.shard];
  return set.files[shard.first_file].status.size / std::max<std::uint64_t>(shard.length, 1) *
         (unit.end - unit.begin);
}

}  // namespace

std::size_t mark_arrays(const SelectOptions& options) {
  return kFirstBand + (options.dedup == Dedup::near ? options.bands : 0);
}

std::size_t mark_units(Job& job, const SelectPlan& plan, std::size_t begin, std::size_t end, Staging& staging,
                       const std::function<void(std::size_t run, Marks marks)>& take) {
  constexpr std::size_t kMostUnitsInRun = 32;
  constexpr std::size_t kRunsForWorker = 32;
  const RowWords words(job, plan, staging);
  job.begin_phase("mark");
  std::uint64_t bytes = 0;
  for (std::size_t unit = begin; unit < end; ++unit) bytes += bytes_in_unit(plan.set(), unit);
  job.begin_progress(list_some(plan.inputs.names, 1), bytes);

  const std::size_t each = (end - begin) / (kRunsForWorker * job.workers().size());
  const Slices runs{end - begin, std::clamp<std::size_t>(each, 1, kMostUnitsInRun)};
  PerWorker<Marker> markers(job.workers(), [&] { return std::make_unique<Marker>(job, plan, words); });
  job.workers().for_each(runs.count(), [&](std::size_t run) {
    Marks marks(mark_arrays(plan.options));
    for (std::size_t unit = begin + runs.begin(run); unit < begin + runs.end(run); ++unit) {
      throw_if_stopped(job.stop());
      markers.local().mark_unit(unit, marks);
      job.advance(bytes_in_unit(plan.set(), unit));
    }
    if (words.tests && begin == 0 && run == 0) append_mark(words.tests->digest(), marks[kTestDigest]);
    take(run, std::move(marks));
  });
  return runs.count();
}

}  // namespace lmprep
