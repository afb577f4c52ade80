#include "shards/running_task.hpp"

#include <fmt/core.h>

#include <set>

#include "shards/exchange.hpp"

namespace lmprep {

namespace {

std::string read_share(const Ledger& ledger, std::size_t shard) {
  const std::string path = ledger.place().path_of(kSharesFile);
  if (std::optional<std::string> parcel = read_parcel(path, shard)) return std::move(*parcel);
  throw damaged_stage_file_error(path);
}

}  // namespace

Share RunningTask::share(std::size_t shard) const {
  return ShareFinder(job.stop()).find(read_share(ledger, shard));
}

std::vector<std::vector<Input>> RunningTask::all_shares() const {
  ShareFinder finder(job.stop());
  std::vector<std::vector<Input>> texts;
  for (std::size_t shard = 0; shard < ledger.schedule().shards; ++shard) {
    Share share = finder.find(read_share(ledger, shard));
    texts.resize(share.size());
    for (std::size_t text = 0; text < share.size(); ++text) texts[text].push_back(std::move(share[text]));
  }
  return texts;
}

void RunningTask::repeat_warnings(const std::vector<TaskRecord>& records) const {
  constexpr std::size_t kWarningsRepeated = 20;
  std::set<std::string> given;
  for (const Message& warning : job.warnings()) given.insert(to_string(warning));
  std::size_t left_out = 0;
  for (const TaskRecord& record : records) {
    for (const Message& warning : record.warnings) {
      if (!given.insert(to_string(warning)).second) continue;
      if (job.warnings().size() < kWarningsRepeated) {
        job.warn(warning);
      } else {
        ++left_out;
      }
    }
  }
  if (left_out != 0) job.warn({fmt::format("the shards' own logs hold {} more warning(s)", left_out)});
}

void RunningTask::commit(TaskRecord record, const std::function<void()>& check) const {
  job.begin_phase("publish");
  record.warnings = job.warnings();
  ledger.commit(task, output, std::move(record), check);
}

}  // namespace lmprep
