// select in shards.
//
//   count   marks a share of the units.
//   reduce  chooses from all marks, and tells each later task its rows. It reads no ids.
//   deal    with --shuffle, puts the rows of the same share into a pile for each window.
//   encode  writes a part of each split, from the inputs or from the piles of every task of `deal`.
//   join, finish  as in any job.

#include <atomic>
#include <mutex>

#include "io/path.hpp"
#include "jobs/select/accounts.hpp"
#include "jobs/select/outputs.hpp"
#include "options/described.hpp"
#include "shards/joining.hpp"
#include "shards/partitions.hpp"
#include "shards/sharded_job.hpp"
#include "store/rows/gather.hpp"
#include "store/rows/piles.hpp"

namespace lmprep {
namespace {

// Files of partitions, but for the piles themselves.
constexpr const char* kMarksFile = "marks";             // by array
constexpr const char* kOutcomeFile = "outcome";         // by array
constexpr const char* kOrdersFile = "orders";           // by part
constexpr const char* kUsesFile = "uses";               // by task of `deal`
constexpr const char* kPileStartsFile = "pile-starts";  // likewise
constexpr const char* kPilesFile = "piles";
constexpr const char* kPileEntriesFile = "pile-entries";  // by part

/// Where a task of `deal` has put its rows of one window.
struct PileEntry {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

template <class T>
std::vector<T> read_values(const Ledger& ledger, Stage stage, std::size_t task, const char* file,
                           std::size_t partition) {
  std::vector<T> values;
  append_values(ledger.checked_partition(stage, task, file, partition), values);
  return values;
}

Outcome read_outcome(const Ledger& ledger) {
  ledger.record(Stage::reduce, 0);  // throws unless it is done
  Outcome outcome;
  std::size_t partition = 0;
  Outcome::for_each_array(outcome, [&](auto& array) {
    array.clear();
    append_values(ledger.checked_partition(Stage::reduce, 0, kOutcomeFile, partition++), array);
  });
  return outcome;
}

/// Fills the windows of one part from the piles that all tasks of `deal` have left.
class DealtRows {
 public:
  DealtRows(const RunningTask& running, const RowForm& form, const Windows& windows, std::size_t part)
      : ledger_(running.ledger),
        form_(form),
        windows_(windows),
        first_window_(windows.of_part(part).begin),
        entries_(running.records(Stage::deal).size()),
        scratch_(running.job.workers()) {
    running.job.workers().for_each(entries_.size(), [&](std::size_t task) {
      entries_[task] = read_values<PileEntry>(ledger_, Stage::deal, task, kPileEntriesFile, part);
    });
  }

  void fill(std::size_t window, WindowWriter& writer) {
    Scratch& scratch = scratch_.local();
    std::uint64_t bytes = 0;
    for (const std::vector<PileEntry>& entries : entries_) bytes += entries.at(window - first_window_).bytes;
    scratch.pile.clear();
    scratch.pile.reserve(bytes);
    for (std::size_t task = 0; task < entries_.size(); ++task) {
      const PileEntry& entry = entries_[task][window - first_window_];
      if (entry.bytes != 0) read(task, entry, scratch.pile.extend(entry.bytes));
    }
    write_pile(bytes_of(scratch.pile), windows_.amount(window).rows, form_, scratch.offsets, writer);
  }

 private:
  struct Scratch {
    Buffer<char> pile;
    Buffer<std::uint64_t> offsets;
  };

  void read(std::size_t task, const PileEntry& entry, std::span<char> out) const {
    const std::string path = join_path(ledger_.output_of(Stage::deal, task), kPilesFile);
    const std::optional<os::Status> found = os::status(path);
    if (found && found->size >= entry.offset + entry.bytes) {
      os::File::open(path).read_at(entry.offset, out);
      if (checksum_of_piled(bytes_of(out), form_) == entry.checksum) return;
    }
    ledger_.fail_damaged(Stage::deal, task, path);
  }

  const Ledger& ledger_;
  const RowForm& form_;
  const Windows& windows_;
  std::size_t first_window_;
  std::vector<std::vector<PileEntry>> entries_;  ///< By task, and then by window.
  PerWorker<Scratch> scratch_;
};

class ShardedSelect : public ShardedJob {
 public:
  ShardedSelect(const SelectOptions& options, const Sharding& sharding)
      : options_(options), sharding_(sharding) {}

  // Every task needs the list of units, so it looks at all inputs, and the outline's key lists them all.
  Outline outline(Job& job) override {
    require(!options_.dry_run, "select's --dry-run cannot be run in shards");
    plan_.emplace(plan_selection(job, options_, &sharding_));
    ResumeKey key = options_in_key(options_);
    add_input(key, plan_->tests);
    for (const RowFile& file : plan_->set().files)
      add_input(key, {file.path, {{file.path, file.path, file.status}}});
    key["the command"] = "select";
    if (const auto& tokenizer = plan_->inputs.tracks[0].tokenizer)
      key["the tokenizer"] = hash_in_key(tokenizer->traits().digest);

    std::vector<StageWork> stages = {{Stage::count, std::bind_front(&ShardedSelect::count, this)},
                                     {Stage::reduce, std::bind_front(&ShardedSelect::reduce, this)}};
    if (options_.shuffle) stages.push_back({Stage::deal, std::bind_front(&ShardedSelect::deal, this)});
    stages.push_back({Stage::encode, std::bind_front(&ShardedSelect::encode, this)});
    stages.push_back({Stage::join, std::bind_front(&ShardedSelect::join, this)});
    stages.push_back({Stage::finish, std::bind_front(&ShardedSelect::finish, this)});
    return {.destination = plan_->directory,
            .name = plan_->stems(kTrainingSplit).front(),
            .policy = {options_.overwrite, options_.sync},
            .key = std::move(key),
            .stages = std::move(stages)};
  }

  Survey survey(Job& /*job*/) override { return {}; }

  void check_destination(Job& /*job*/, OutputSet& outputs) override {
    claim_selection(*plan_, outputs);
    check_dictionaries(*plan_, outputs);
  }

  SelectReport report;

 private:
  std::size_t first_unit_of(std::size_t shard) const {
    return plan_->set().units.size() * shard / sharding_.shards;
  }

  void count(const RunningTask& running) const {
    std::mutex mutex;
    std::map<std::size_t, Marks> runs;
    const std::size_t shard = running.task.shard;
    mark_units(running.job, *plan_, first_unit_of(shard), first_unit_of(shard + 1), running.output.staging(),
               [&](std::size_t run, Marks marks) {
                 const std::scoped_lock lock(mutex);
                 runs[run] = std::move(marks);
               });
    Marks all(mark_arrays(options_));
    for (std::size_t array = 0; array < all.size(); ++array) {
      for (auto& run : runs) all[array] += std::string(std::move(run.second[array]));
    }
    write_partitions(running.create(kMarksFile), all);
    running.commit();
  }

  void reduce(const RunningTask& running) const {
    const std::vector<TaskRecord> counted = running.records(Stage::count);
    running.repeat_warnings(counted);
    const MarkSource marks{counted.size(), [&](std::size_t task, std::size_t array) {
                             return running.ledger.checked_partition(Stage::count, task, kMarksFile, array);
                           }};
    OutputFile* dropped = options_.dropped.empty() ? nullptr : &running.create(kDroppedListName);
    const Choice choice = choose_rows(running.job, *plan_, marks, dropped);
    std::vector<std::string_view> arrays;
    Outcome::for_each_array(choice.outcome, [&](const auto& array) { arrays.push_back(bytes_of(array)); });
    write_partitions(running.create(kOutcomeFile), arrays);
    if (options_.shuffle) {
      hand_out_uses(running, choice);
    } else {
      hand_out_orders(running, choice);
    }
    running.commit();
  }

  static void hand_out_orders(const RunningTask& running, const Choice& choice) {
    std::vector<std::string_view> orders;
    std::uint64_t begin = 0;
    for (const std::uint64_t end : choice.part_ends) {
      orders.push_back(bytes_of(std::span(choice.order).subspan(begin, end - begin)));
      begin = end;
    }
    write_partitions(running.create(kOrdersFile), orders);
  }

  void hand_out_uses(const RunningTask& running, const Choice& choice) const {
    const Windows& windows = choice.outcome.windows;
    const std::vector<RowUse> all = list_uses(choice.row_order(plan_->form()), windows);
    std::vector<std::string_view> uses;
    std::vector<std::string> pile_starts;
    for (std::size_t shard = 0; shard < sharding_.shards; ++shard) {
      const auto first_use_of = [&](std::size_t task) {
        return std::ranges::lower_bound(all, choice.outcome.unit_starts[first_unit_of(task)], {},
                                        &RowUse::row);
      };
      const std::span<const RowUse> own(first_use_of(shard), first_use_of(shard + 1));
      uses.push_back(bytes_of(own));
      pile_starts.emplace_back(bytes_of(place_piles(own, choice.sizes, plan_->form(), windows.count())));
    }
    write_partitions(running.create(kUsesFile), uses);
    write_partitions(running.create(kPileStartsFile), pile_starts);
  }

  void deal(const RunningTask& running) const {
    running.job.begin_phase("deal");
    const Outcome outcome = read_outcome(running.ledger);
    const std::size_t shard = running.task.shard;
    const auto uses = read_values<RowUse>(running.ledger, Stage::reduce, 0, kUsesFile, shard);
    const auto starts = read_values<std::uint64_t>(running.ledger, Stage::reduce, 0, kPileStartsFile, shard);
    std::vector<std::atomic<std::uint64_t>> checksums(outcome.windows.count());
    OutputFile& piles = running.create(kPilesFile);
    piles.reserve(starts.back());
    const auto store = [&](std::size_t window, std::uint64_t offset, std::string_view rows) {
      checksums[window] += checksum_of_piled(rows, plan_->form()).value();
      piles.write_at(offset, rows);
    };
    deal_rows(running.job, {plan_->set(), outcome.unit_starts, uses, starts, store});
    piles.close();

    std::vector<std::string> entries(plan_->splits() * plan_->parts);
    for (std::size_t part = 0; part < entries.size(); ++part) {
      const WindowRange range = outcome.windows.of_part(part);
      for (std::size_t window = range.begin; window < range.end; ++window) {
        const PileEntry entry{starts[window], starts[window + 1] - starts[window], checksums[window]};
        entries[part] += bytes_of(std::array{entry});
      }
    }
    write_partitions(running.create(kPileEntriesFile), entries);
    running.commit();
  }

  void encode(const RunningTask& running) const {
    running.job.begin_phase("gather");
    const Outcome outcome = read_outcome(running.ledger);
    TaskRecord record;
    for (std::size_t split = 0; split < plan_->splits(); ++split) {
      const std::vector<std::string> stems = plan_->stems(split);
      const std::vector<EncodedPart> parts = write_part(running, outcome, split);
      for (std::size_t track = 0; track < parts.size(); ++track)
        stage_part(running, stems[track], parts[track], record);
    }
    running.commit(std::move(record));
  }

  std::vector<EncodedPart> write_part(const RunningTask& running, const Outcome& outcome,
                                      std::size_t split) const {
    const Windows& windows = outcome.windows;
    const std::size_t part = split * plan_->parts + running.task.shard;
    PartWriter writer(plan_->form(), windows, part, plan_->stems(split), running.output);
    if (options_.shuffle) {
      DealtRows rows(running, plan_->form(), windows, part);
      return writer.write(running.job, std::bind_front(&DealtRows::fill, &rows));
    }
    const auto order = read_values<std::uint64_t>(running.ledger, Stage::reduce, 0, kOrdersFile, part);
    const std::uint64_t first = windows.starts[windows.of_part(part).begin].rows;
    StreamedRows rows(running.job, plan_->set(), outcome.unit_starts, windows, order, first);
    return writer.write(running.job, std::bind_front(&StreamedRows::fill, &rows));
  }

  void join(const RunningTask& running) const {
    Joining(running, output_specs_of(*plan_, read_outcome(running.ledger))).write_range();
  }

  void finish(const RunningTask& running) {
    claim_selection(*plan_, running.output);
    const Outcome outcome = read_outcome(running.ledger);
    const TaskRecord reduced = running.ledger.record(Stage::reduce, 0);
    running.repeat_warnings({reduced});
    std::vector<OutputPlan> planned = Joining(running, output_specs_of(*plan_, outcome)).collect();
    std::optional<ExistingFile> dropped;
    if (!options_.dropped.empty()) {
      dropped = {running.ledger.checked_file(running.job, Stage::reduce, 0, reduced, kDroppedListName),
                 reduced.files.at(kDroppedListName)};
    }
    report = stage_selection(*plan_, outcome, planned, dropped, running.output);
    running.commit({}, [&] { refuse_rest_of_pair(*plan_, running.output); });
  }

  const SelectOptions& options_;
  const Sharding& sharding_;
  std::optional<SelectPlan> plan_;  ///< After outline().
};

}  // namespace

ShardStatus plan_shards(const SelectOptions& options, const Sharding& sharding, const ShardPlanning& planning,
                        const Monitor& monitor) {
  return plan_sharded_job(ShardedSelect(options, sharding), options.resources, sharding, planning, monitor);
}

std::optional<SelectReport> run_stage(const SelectOptions& options, const Sharding& sharding,
                                      const StageTask& task, const Monitor& monitor) {
  return run_and_report(ShardedSelect(options, sharding), options.resources, sharding, task, monitor);
}

}  // namespace lmprep
