// select, whole. stages.cpp has it in shards.
#include <cstdlib>

#include <filesystem>
#include <optional>

#include "io/path.hpp"
#include "jobs/select/choice/choice.hpp"
#include "jobs/select/choice/memory.hpp"
#include "jobs/select/dropped_list.hpp"
#include "jobs/select/outputs.hpp"
#include "jobs/select/report.hpp"
#include "jobs/select/row_keys.hpp"
#include "jobs/select/row_stats.hpp"
#include "output/gather/gather.hpp"

namespace lmprep {
namespace {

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

/// The keys are most of what is exchanged, and are gone when this returns.
void judge_and_link(Job& job, const SelectPlan& plan, Staging& staging, LocalExchange& stats,
                    LocalExchange& links) {
  LocalExchange keys(staging, job.spill_room());
  judge_units(job, plan, 0, plan.set().units.size(), staging, stats, keys);
  stats.finish_writing();
  keys.finish_writing();
  if (plan.compares_rows()) link_equal_keys(job, plan, keys, 0, 1, links);
  links.finish_writing();
}

/// The outcome, and the list of dropped rows as a scratch file.
struct MadeChoice {
  Outcome outcome;
  std::optional<ExistingFile> dropped = {};
};

MadeChoice judge_and_choose(Job& job, const SelectPlan& plan, Staging& staging, LocalExchange& choice) {
  LocalExchange stats(staging, job.spill_room());
  LocalExchange links(staging, job.spill_room());
  judge_and_link(job, plan, staging, stats, links);
  MadeChoice made{choose_rows(job, plan, stats, links, choice)};
  choice.finish_writing();
  if (plan.options.dropped.empty()) return made;
  OutputFile& dropped = staging.create(kDroppedListName, Staging::Role::scratch);
  write_dropped_rows(job, plan, 0, stats, choice, dropped);
  made.dropped = {dropped.path(), dropped.digest()};
  return made;
}

/// A part for each track of each split in turn.
std::vector<EncodedPart> gather_choice(Job& job, const SelectPlan& plan, const BlockSource& choice,
                                       OutputSet& outputs) {
  std::optional<BucketedRows> buckets;
  BucketLayout layout;
  if (plan.options.shuffle) {
    job.begin_phase("scatter");
    layout = BucketLayout::receive(choice, 0);
    const Scattering scattering{plan.set(), choice, channel_of(Sent::picks, 0), layout.starts};
    buckets.emplace(job, scattering, outputs.staging());
  }
  job.begin_phase("gather");
  std::vector<EncodedPart> parts;
  for (std::size_t split = 0; split < plan.splits(); ++split) {
    const auto fill_from_bucket = [&](std::size_t window, std::uint64_t rows, WindowWriter& writer) {
      buckets->fill(layout.first_windows[split] + window, rows, writer);
    };
    std::ranges::move(gather_part(job, plan, choice, split, fill_from_bucket, outputs),
                      std::back_inserter(parts));
  }
  return parts;
}

SelectReport count_selection(Job& job, const SelectPlan& plan) {
  const TemporaryFolder folder;
  const SelectOptions& options = plan.options;
  const std::string directory = options.dropped.empty() ? folder.path() : directory_of(options.dropped);
  Staging scratch(folder.path(), false, job.stop());
  OutputSet outputs(job, directory, {options.overwrite, options.sync});
  claim_selection(plan, outputs);
  LocalExchange choice(scratch, job.spill_room());
  const MadeChoice made = judge_and_choose(job, plan, scratch, choice);
  if (made.dropped) {
    outputs.stage_file(file_name_of(options.dropped), *made.dropped);
    outputs.publish();
  }
  return report_outcome(plan, made.outcome);
}

}  // namespace

SelectReport select(const SelectOptions& options, const Monitor& monitor) {
  return run_timed_job(options.resources, monitor, [&](Job& job) {
    const SelectPlan plan = plan_selection(job, options);
    require_memory_for_plan(job, plan);
    if (options.dry_run) return count_selection(job, plan);
    OutputSet outputs(job, plan.directory, {options.overwrite, options.sync});
    claim_selection(plan, outputs);

    LocalExchange choice(outputs.staging(), job.spill_room());
    const MadeChoice made = judge_and_choose(job, plan, outputs.staging(), choice);
    const Outcome& outcome = made.outcome;
    const std::vector<EncodedPart> parts = gather_choice(job, plan, choice, outputs);
    std::vector<OutputPlan> planned = plan_files_of_each(parts, output_specs_of(plan, outcome));

    SelectReport report = stage_selection(plan, outcome, planned, made.dropped, outputs);
    outputs.publish([&] { refuse_rest_of_pair(plan, outputs); });
    return report;
  });
}

}  // namespace lmprep
