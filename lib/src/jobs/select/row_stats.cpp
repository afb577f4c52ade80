#include "jobs/select/row_stats.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/stop.hpp"
#include "base/strings.hpp"
#include "jobs/select/steps/cuts.hpp"
#include "jobs/select/steps/lengths.hpp"
#include "jobs/select/steps/quality.hpp"
#include "jobs/select/steps/row_hashes.hpp"
#include "jobs/select/steps/row_words.hpp"
#include "jobs/select/steps/where.hpp"
#include "output/gather/windows.hpp"
#include "rows/row_reader.hpp"

namespace lmprep {
namespace {

template <class T>
void append_value(const T& value, std::string& array) {
  array.append(bytes_of(std::span(&value, 1)));
}

/// Takes each row through the steps that need no other row. One for each worker.
class RowJudge {
 public:
  RowJudge(Job& job, const SelectPlan& plan, const WordTables& tables,
           const std::optional<DocumentCutter>& cutter)
      : job_(job),
        plan_(plan),
        options_(plan.options),
        set_(plan.set()),
        reader_(set_, RowReader::Ids::unchecked,
                plan.where || set_.form.has_metadata ? RowReader::Tags::read : RowReader::Tags::unread),
        quality_(plan),
        words_(plan, tables, job.kernel()),
        hasher_(plan),
        cutter_(cutter),
        seeks_inner_delimiter_(set_.form.delimiter && plan.is_newly_read_by_delimiter()) {
    if (plan.where) condition_.emplace(*plan.where);
  }

  void judge_unit(std::size_t unit, RowStats& stats) {
    digest_share_of_files(unit, stats[kDigestShares]);
    std::uint64_t rows = 0;
    measures_.clear();
    const bool is_reference = plan_.is_reference(set_.shards[set_.units[unit].shard]);
    reader_.read(unit, [&](const Row& row) {
      RowSizes::measure(row, set_.form, measures_);
      const DropReason reason = judge_row(row, is_reference, stats);
      if (cutter_ && reason == DropReason::none && !is_reference) split_if_long(row, unit, rows, stats);
      ++rows;
    });
    append_value(rows, stats[kUnitRows]);
    if (condition_) stats[kKeysMet] += condition_->take_keys_met();
    stats[kMeasures].append(bytes_of(measures_));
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
      append_value(share, shares);
    }
  }

  /// A reference's row needs only its hash and its bands.
  DropReason judge_row(const Row& row, bool is_reference, RowStats& stats) {
    DropReason reason = is_reference ? DropReason::none : first_reason(row, stats);
    const bool needs_hash = !is_dropped(reason) && (plan_.compares_rows() || options_.valid_fraction != 0);
    const Hash128 hash = needs_hash ? hasher_.hash_ids(row) : Hash128();
    if (needs_hash && hasher_.holds_out(hash)) reason = DropReason::held_out;
    append_value(reason, stats[kRowReasons]);
    if (seeks_inner_delimiter_ && !is_dropped(reason) && !is_reference) warn_of_inner_delimiter(row);
    if (plan_.compares_rows()) append_value(hasher_.with_mask(hash, row), stats[kIdHashes]);
    if (options_.dedup != Dedup::near) return reason;

    std::size_t array = kFirstBand;
    for (const std::uint64_t key : is_dropped(reason) ? words_.no_bands() : words_.bands_of(row))
      append_value(key, stats[array++]);
    return reason;
  }

  void split_if_long(const Row& row, std::size_t unit, std::uint64_t number, RowStats& stats) const {
    if (row.tracks[0].ids.size <= *options_.split_long) return;
    std::vector<RowPiece> pieces;
    cutter_->split(row, number, *options_.split_long, pieces);
    for (const RowPiece& piece : pieces) append_value(UnitRowPiece{unit, piece}, stats[kPieces]);
  }

  DropReason first_reason(const Row& row, RowStats& stats) {
    if (condition_ && !condition_->holds(row)) return DropReason::fails_condition;
    if (const DropReason reason = judge_lengths(plan_, row); is_dropped(reason)) return reason;
    if (const auto fault = options_.filter.empty() ? std::nullopt : quality_.find_fault(row)) {
      append_value(*fault, stats[kQualityFaults]);
      return reason_for(plan_.quality.rules[fault->rule]);
    }
    if (const auto match = options_.exclude.empty() ? std::nullopt : words_.find_test_text(row)) {
      append_value(*match, stats[kTestMatches]);
      return DropReason::contaminated;
    }
    return DropReason::none;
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

  Job& job_;
  const SelectPlan& plan_;
  const SelectOptions& options_;
  const RowSet& set_;
  RowReader reader_;
  std::optional<RowCondition> condition_;
  RowQuality quality_;
  RowWords words_;
  RowHasher hasher_;
  const std::optional<DocumentCutter>& cutter_;
  bool seeks_inner_delimiter_;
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

std::size_t stats_arrays(const SelectOptions& options) {
  return kFirstBand + (options.dedup == Dedup::near ? options.bands : 0);
}

std::size_t judge_units(Job& job, const SelectPlan& plan, std::size_t begin, std::size_t end,
                        Staging& staging, const std::function<void(std::size_t run, RowStats stats)>& take) {
  constexpr std::size_t kMostUnitsInRun = 32;
  constexpr std::size_t kRunsForWorker = 32;
  const WordTables words(job, plan, staging);
  std::optional<DocumentCutter> cutter;
  if (plan.options.split_long) cutter.emplace(job, plan);
  job.begin_phase("judge");
  std::uint64_t bytes = 0;
  for (std::size_t unit = begin; unit < end; ++unit) bytes += bytes_in_unit(plan.set(), unit);
  job.begin_progress(list_some(plan.inputs.names, 1), bytes);

  const std::size_t each = (end - begin) / (kRunsForWorker * job.workers().size());
  const Slices runs{end - begin, std::clamp<std::size_t>(each, 1, kMostUnitsInRun)};
  PerWorker<RowJudge> judges(job.workers(),
                             [&] { return std::make_unique<RowJudge>(job, plan, words, cutter); });
  job.workers().for_each(runs.count(), [&](std::size_t run) {
    RowStats stats(stats_arrays(plan.options));
    for (std::size_t unit = begin + runs.begin(run); unit < begin + runs.end(run); ++unit) {
      throw_if_stopped(job.stop());
      judges.local().judge_unit(unit, stats);
      job.advance(bytes_in_unit(plan.set(), unit));
    }
    if (words.tests && begin == 0 && run == 0) append_value(words.tests->digest(), stats[kTestDigest]);
    take(run, std::move(stats));
  });
  return runs.count();
}

}  // namespace lmprep
