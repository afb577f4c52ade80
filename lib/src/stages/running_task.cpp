#include "stages/running_task.hpp"

#include <fmt/core.h>

#include <set>

#include "lmprep/wording.hpp"
#include "stages/partitions.hpp"
#include "stages/sealed_json.hpp"

namespace lmprep {

namespace {

std::string read_shard_inputs(const Ledger& ledger, std::size_t shard) {
  const std::string path = ledger.place().path_of(kShardInputsFile);
  if (std::optional<std::string> partition = read_partition(path, shard)) return std::move(*partition);
  throw damaged_stage_file_error(path);
}

}  // namespace

ShardInputs RunningTask::inputs_of(std::size_t shard) const {
  ShardInputs inputs = ShardInputFinder(job.stop()).find(read_shard_inputs(ledger, shard));
  for (Input& input : inputs) input.follows_others = shard != 0;
  return inputs;
}

std::vector<std::vector<Input>> RunningTask::inputs_of_all_shards() const {
  ShardInputFinder finder(job.stop());
  std::vector<std::vector<Input>> texts;
  for (std::size_t shard = 0; shard < ledger.summary().shards; ++shard) {
    ShardInputs inputs = finder.find(read_shard_inputs(ledger, shard));
    texts.resize(inputs.size());
    for (std::size_t text = 0; text < inputs.size(); ++text) texts[text].push_back(std::move(inputs[text]));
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
  if (left_out != 0)
    job.warn({fmt::format("the shards' own logs hold {}", counted(left_out, "more warning"))});
}

void RunningTask::commit(TaskRecord record, const std::function<void()>& check) const {
  job.begin_phase("publish");
  record.warnings = job.warnings();
  ledger.commit(task, output, std::move(record), check);
}

}  // namespace lmprep
