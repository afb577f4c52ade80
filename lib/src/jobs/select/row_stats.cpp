#include "jobs/select/row_stats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "base/stop.hpp"
#include "base/strings.hpp"
#include "jobs/select/row_keys.hpp"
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

std::uint64_t bytes_in_unit(const RowSet& set, std::size_t number) {
  const RowUnit unit = set.units[number];
  const RowShard& shard = set.shards[unit.shard];
  return set.files[shard.first_file].status.size / std::max<std::uint64_t>(shard.length, 1) *
         (unit.end - unit.begin);
}

/// The keys of some rows, on their way to the KeySender. One for each worker.
class WaitingKeys {
 public:
  WaitingKeys(const SelectPlan& plan, KeySender& sender)
      : sender_(sender), bands_(KeyLayout(plan).kinds - 1) {}

  void add(UnitRow row, Hash128 hash, std::span<const std::uint64_t> bands) {
    constexpr std::size_t kRowsAtOnce = 1024;
    hashes_.push_back({hash, row});
    for (std::size_t band = 0; band < bands.size(); ++band) bands_[band].push_back({bands[band], row});
    if (hashes_.size() == kRowsAtOnce) send();
  }

  void send() {
    sender_.add_hashes(hashes_);
    hashes_.clear();
    for (std::size_t band = 0; band < bands_.size(); ++band) {
      sender_.add_band(band, bands_[band]);
      bands_[band].clear();
    }
  }

 private:
  KeySender& sender_;
  std::vector<KeyedRow<Hash128>> hashes_;
  std::vector<std::vector<KeyedRow<std::uint64_t>>> bands_;
};

/// Takes each row through the steps that need no other row. One for each worker.
class RowJudge {
 public:
  RowJudge(Job& job, const SelectPlan& plan, const WordTables& tables,
           const std::optional<DocumentCutter>& cutter, std::optional<KeySender>& keys)
      : job_(job),
        plan_(plan),
        options_(plan.options),
        set_(plan.set()),
        tests_(tables.tests),
        reader_(set_, RowReader::Ids::unchecked,
                plan.where || set_.form.has_metadata ? RowReader::Tags::read : RowReader::Tags::unread),
        quality_(plan),
        words_(plan, tables, job.kernel()),
        hasher_(plan),
        cutter_(cutter),
        measures_(set_.form),
        seeks_inner_delimiter_(set_.form.delimiter && plan.is_newly_read_by_delimiter()) {
    if (plan.where) condition_.emplace(*plan.where);
    if (keys) keys_.emplace(plan, *keys);
  }

  void judge_run(std::size_t begin, std::size_t end, BlockSink& sink) {
    constexpr std::size_t kRowsInBlock = 65536;
    for (std::size_t unit = begin; unit < end; ++unit) {
      throw_if_stopped(job_.stop());
      judge_unit(static_cast<std::uint32_t>(unit));
      job_.advance(bytes_in_unit(set_, unit));
      if (unit + 1 == end || stats_.reasons.size() + stats_.pieces.size() >= kRowsInBlock)
        send(unit + 1 - stats_.units.size(), sink);
    }
    if (keys_) keys_->send();
  }

 private:
  void send(std::size_t first_unit, BlockSink& sink) {
    if (first_unit == 0 && tests_) stats_.test_hash = {tests_->digest()};
    sink.add(kRowStats, first_unit, std::exchange(stats_, {}).pack());
    if (!faults_.empty()) sink.add(kQualityFaults, first_unit, bytes_of(std::exchange(faults_, {})));
    if (!matches_.empty()) sink.add(kTestMatches, first_unit, bytes_of(std::exchange(matches_, {})));
  }

  void judge_unit(std::uint32_t unit) {
    digest_share_of_files(unit);
    const bool is_reference = plan_.is_reference(set_.shards[set_.units[unit].shard]);
    const std::size_t pieces_before = stats_.pieces.size();
    std::uint32_t rows = 0;
    reader_.read(unit, [&](const Row& row) {
      measures_.append(row, stats_.measures);
      const DropReason reason = judge_row(row, {unit, rows}, is_reference);
      stats_.reasons.push_back(reason);
      const bool is_split = cutter_ && reason == DropReason::none && !is_reference;
      if (is_split && row.tracks[0].ids.size > *options_.split_long)
        cutter_->split(row, rows, *options_.split_long, stats_.pieces);
      ++rows;
    });
    stats_.units.push_back({rows, static_cast<std::uint32_t>(stats_.pieces.size() - pieces_before)});
    if (condition_) stats_.keys_met += condition_->take_keys_met();
  }

  // A unit takes the same fraction of each file as of the shard. That is about where its own rows lie, so the
  // storage is read only once.
  void digest_share_of_files(std::size_t number) {
    const RowUnit unit = set_.units[number];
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
      stats_.digest_shares.push_back(share);
    }
  }

  /// A reference's row needs only its hash and its bands.
  DropReason judge_row(const Row& row, UnitRow place, bool is_reference) {
    const DropReason reason = is_reference ? DropReason::none : first_reason(row);
    if (is_dropped(reason)) return reason;
    if (seeks_inner_delimiter_ && !is_reference) warn_of_inner_delimiter(row);
    if (!keys_ && options_.valid_fraction == 0) return reason;
    const Hash128 hash = hasher_.hash_ids(row);
    if (keys_) {
      const auto bands =
          options_.dedup == Dedup::near ? words_.bands_of(row) : std::span<const std::uint64_t>();
      keys_->add(place, hasher_.with_mask(hash, row), bands);
      if (is_reference) add_keys_of_whole_rows(place, hash);
    }
    return hasher_.holds_out(hash) ? DropReason::held_out : reason;
  }

  /// The beginning that a draw took stands for its document, which a second phase would otherwise replay.
  void add_keys_of_whole_rows(UnitRow place, Hash128 hash) {
    const std::vector<ShortenedRow>& shortened = plan_.inputs.shortened_rows;
    auto row = std::ranges::lower_bound(shortened, hash, {}, &ShortenedRow::beginning);
    for (; row != shortened.end() && row->beginning == hash; ++row) keys_->add(place, row->whole, {});
  }

  DropReason first_reason(const Row& row) {
    if (condition_ && !condition_->holds(row)) return DropReason::fails_condition;
    if (const DropReason reason = judge_lengths(plan_, row); is_dropped(reason)) return reason;
    if (const auto fault = options_.filter.empty() ? std::nullopt : quality_.find_fault(row)) {
      faults_.push_back(*fault);
      return reason_for(plan_.quality.rules[fault->rule]);
    }
    if (const auto match = options_.exclude.empty() ? std::nullopt : words_.find_test_text(row)) {
      matches_.push_back(*match);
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
  const std::optional<TestIndex>& tests_;
  RowReader reader_;
  std::optional<RowCondition> condition_;
  RowQuality quality_;
  RowWords words_;
  RowHasher hasher_;
  const std::optional<DocumentCutter>& cutter_;
  RowMeasures measures_;
  bool seeks_inner_delimiter_;
  std::optional<WaitingKeys> keys_;
  Buffer<char> block_;
  /// Since the last block was sent.
  RowStats stats_;
  std::vector<QualityFault> faults_;
  std::vector<TestMatch> matches_;
};

}  // namespace

void judge_units(Job& job, const SelectPlan& plan, std::size_t begin, std::size_t end, Staging& staging,
                 BlockSink& stats, BlockSink& keys) {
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
  std::optional<KeySender> sender;
  if (plan.compares_rows()) sender.emplace(job, plan, keys);
  PerWorker<RowJudge> judges(job.workers(),
                             [&] { return std::make_unique<RowJudge>(job, plan, words, cutter, sender); });
  job.workers().for_each(runs.count(), [&](std::size_t run) {
    judges.local().judge_run(begin + runs.begin(run), begin + runs.end(run), stats);
  });
  if (sender) sender->flush();
}

}  // namespace lmprep
