#include "stages/stage_files.hpp"

#include <stdexcept>

#include "stages/sealed_json.hpp"
#include "stages/stage_table.hpp"

namespace lmprep {

static void to_json(SortedJson& json, Stage stage) { json = to_string(stage); }

static void from_json(const SortedJson& json, Stage& stage) {
  const std::optional<Stage> named = stage_named(json.get<std::string>());
  if (!named) throw std::invalid_argument("no such stage");
  stage = *named;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunPlan, shards, stages, key, finish_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanSummary, plan, outline, shards, stages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Attempt, runner, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Message, text, path, line)

// Before its release 3.12, the library knows no std::optional.
static void to_json(SortedJson& json, const std::optional<Message>& message) {
  if (message) json = *message;
}

static void from_json(const SortedJson& json, std::optional<Message>& message) {
  if (!json.is_null()) message = json.get<Message>();
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Digest, bytes, hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineEndings, lone_crs, line_feeds, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WhereTally, kept, dropped, mistyped, lacked_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TagStats, open_rows, last_file_lines, begins_last_file, delimiters, types)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TextStats, text_bytes, lines, tokens, replaced, first_lines, unknown_words,
                                   first_lone_cr, documents, skipped, blank_lines, endings, where, tags)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JoinedRange, file, begin, end, hash, sample, modified_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskRecord, plan, files, texts, warnings, ranges)

std::uint64_t checksum_of(RunPlan plan) {
  plan.finish_key.clear();
  return checksum_of_content(plan);
}

std::string stage_file_of(const RunPlan& plan) { return seal(plan); }
std::string stage_file_of(const PlanSummary& summary) { return seal(summary); }
std::string stage_file_of(const TaskRecord& record) { return seal(record); }
std::string stage_file_of(const Attempt& attempt) { return seal(attempt); }

std::optional<RunPlan> read_run_plan(const std::string& path) { return unseal<RunPlan>(path); }
std::optional<PlanSummary> read_plan_summary(const std::string& path) { return unseal<PlanSummary>(path); }
std::optional<TaskRecord> read_task_record(const std::string& path) { return unseal<TaskRecord>(path); }
std::optional<Attempt> read_attempt(const std::string& path) { return unseal<Attempt>(path); }

}  // namespace lmprep
