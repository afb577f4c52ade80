// select, whole. stages.cpp has it in shards.
#include <cstdlib>

#include <filesystem>
#include <map>
#include <mutex>

#include "io/path.hpp"
#include "jobs/select/outputs.hpp"
#include "jobs/select/report.hpp"
#include "output/gather/gather.hpp"
#include "output/spill.hpp"

namespace lmprep {
namespace {

/// The statistics of a job that runs whole. The bands are most of them, and wait on disk once memory is
/// short.
class HeldStats {
 public:
  HeldStats(Job& job, Staging& staging) : spill_(staging, job.spill_room()) {}

  void add(std::size_t number, RowStats stats) {
    const std::scoped_lock lock(mutex_);
    Run& run = runs_[number];
    for (const std::string& band : std::span(stats).subspan(kFirstBand)) {
      const auto fill = [&](char* out) { band.copy(out, band.size()); };
      const Spill::Place nothing{.memory = ""};  // a place without an address would be sought on disk
      run.bands.push_back(band.empty() ? nothing : spill_.add(band.size(), fill));
    }
    stats.resize(kFirstBand);
    for (std::string& array : stats) array.shrink_to_fit();
    run.others = std::move(stats);
  }

  /// After the last add().
  StatsSource source() {
    spill_.finish_writing();
    return {runs_.size(), [this](std::size_t number, std::size_t array) {
              Run& run = runs_.at(number);
              if (array < kFirstBand) return std::move(run.others[array]);
              const Spill::Place& band = run.bands[array - kFirstBand];
              return std::string(spill_.read(band, scratch_), band.size);
            }};
  }

 private:
  struct Run {
    RowStats others;
    std::vector<Spill::Place> bands;
  };

  std::mutex mutex_;
  Spill spill_;
  std::map<std::size_t, Run> runs_;
  Buffer<char> scratch_;
};

/// Where a dry run keeps its scratch files, since it leaves the destination alone.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code no_folder;
    path_ = std::filesystem::temp_directory_path(no_folder) / "lmprep-XXXXXX";
    if (no_folder || ::mkdtemp(path_.data()) == nullptr)
      throw Error(ErrorKind::io, "cannot make a temporary folder; set TMPDIR", path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { remove_tree(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// The choice, and the list of dropped rows as a scratch file.
struct MadeChoice {
  Choice choice;
  std::optional<ExistingFile> dropped;
};

MadeChoice judge_and_choose(Job& job, const SelectPlan& plan, Staging& staging) {
  HeldStats stats(job, staging);
  judge_units(job, plan, 0, plan.set().units.size(), staging, std::bind_front(&HeldStats::add, &stats));
  if (plan.options.dropped.empty()) return {choose_rows(job, plan, stats.source(), nullptr), std::nullopt};
  OutputFile& dropped = staging.create(kDroppedListName, Staging::Role::scratch);
  return {choose_rows(job, plan, stats.source(), &dropped), ExistingFile{dropped.path(), dropped.digest()}};
}

/// A part for each track of each split in turn.
template <class Rows>
std::vector<EncodedPart> write_splits(Job& job, const SelectPlan& plan, const Windows& windows, Rows& rows,
                                      OutputSet& outputs) {
  job.begin_phase("gather");
  std::vector<EncodedPart> parts;
  for (std::size_t split = 0; split < plan.splits(); ++split) {
    PartWriter writer(job, plan.set(), windows, split, plan.outputs[split], outputs);
    const auto fill = [&](std::size_t window, WindowWriter& out) { rows.fill(window, out); };
    std::ranges::move(writer.write(fill), std::back_inserter(parts));
  }
  return parts;
}

std::vector<EncodedPart> gather_choice(Job& job, const SelectPlan& plan, const Choice& choice,
                                       OutputSet& outputs) {
  const Windows& windows = choice.outcome.windows;
  if (!plan.options.shuffle) {
    StreamedRows rows(job, plan.set(), choice.outcome.unit_starts, windows, choice.order,
                      choice.sizes.pieces(), 0);
    return write_splits(job, plan, windows, rows, outputs);
  }
  job.begin_phase("scatter");
  BucketedRows rows(job, plan.set(), choice.row_order(job, plan), windows, outputs.staging());
  return write_splits(job, plan, windows, rows, outputs);
}

SelectReport count_selection(Job& job, const SelectPlan& plan) {
  const TemporaryFolder folder;
  const SelectOptions& options = plan.options;
  const std::string directory = options.dropped.empty() ? folder.path() : directory_of(options.dropped);
  Staging scratch(folder.path(), false, job.stop());
  OutputSet outputs(job, directory, {options.overwrite, options.sync});
  claim_selection(plan, outputs);
  const MadeChoice made = judge_and_choose(job, plan, scratch);
  if (made.dropped) {
    outputs.stage_file(file_name_of(options.dropped), *made.dropped);
    outputs.publish();
  }
  return report_outcome(plan, made.choice.outcome);
}

}  // namespace

SelectReport select(const SelectOptions& options, const Monitor& monitor) {
  return run_timed_job(options.resources, monitor, [&](Job& job) {
    const SelectPlan plan = plan_selection(job, options);
    if (options.dry_run) return count_selection(job, plan);
    OutputSet outputs(job, plan.directory, {options.overwrite, options.sync});
    claim_selection(plan, outputs);

    const MadeChoice made = judge_and_choose(job, plan, outputs.staging());
    const Outcome& outcome = made.choice.outcome;
    const std::vector<EncodedPart> parts = gather_choice(job, plan, made.choice, outputs);
    std::vector<OutputPlan> planned = plan_files_of_each(parts, output_specs_of(plan, outcome));

    SelectReport report = stage_selection(plan, outcome, planned, made.dropped, outputs);
    outputs.publish([&] { refuse_rest_of_pair(plan, outputs); });
    return report;
  });
}

}  // namespace lmprep
