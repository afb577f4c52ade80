#include "shards/stage_files.hpp"

#include "shards/sealed_json.hpp"
#include "shards/stage_table.hpp"

namespace lmprep {
namespace {

SortedJson message_to_json(const Message& message) {
  return {{"text", widen_bytes(message.text)}, {"path", widen_bytes(message.path)}, {"line", message.line}};
}

Message message_from_json(const SortedJson& json) {
  return {narrow_bytes(json.at("text")), narrow_bytes(json.at("path")), json.at("line").get<std::uint64_t>()};
}

SortedJson tally_to_json(const std::string& stem, const Tally& tally) {
  SortedJson json = {
      {"stem", widen_bytes(stem)},
      {"text_bytes", tally.text_bytes},
      {"lines", tally.lines},
      {"tokens", tally.tokens},
      {"replaced", tally.replaced},
      {"documents", tally.documents},
      {"skipped", tally.skipped},
      {"blank_lines", tally.blank_lines},
      {"endings", {tally.endings.lone_crs, tally.endings.line_feeds, tally.endings.digest}},
      {"first_lines", tally.first_lines},
      {"unknown_words", SortedJson::array()},
      {"first_lone_cr", tally.first_lone_cr ? message_to_json(*tally.first_lone_cr) : SortedJson()}};
  for (const std::string& word : tally.unknown_words) json["unknown_words"].push_back(widen_bytes(word));
  return json;
}

Tally tally_from_json(const SortedJson& json) {
  Tally tally;
  json.at("text_bytes").get_to(tally.text_bytes);
  json.at("lines").get_to(tally.lines);
  json.at("tokens").get_to(tally.tokens);
  json.at("replaced").get_to(tally.replaced);
  json.at("documents").get_to(tally.documents);
  json.at("skipped").get_to(tally.skipped);
  tally.blank_lines = json.value("blank_lines", std::uint64_t{0});
  const auto endings = json.value("endings", std::array<std::uint64_t, 3>{});
  tally.endings = {endings[0], endings[1], endings[2]};
  json.at("first_lines").get_to(tally.first_lines);
  for (const SortedJson& word : json.at("unknown_words")) tally.unknown_words.push_back(narrow_bytes(word));
  if (!json.at("first_lone_cr").is_null()) tally.first_lone_cr = message_from_json(json.at("first_lone_cr"));
  return tally;
}

SortedJson stages_to_json(const std::vector<Stage>& stages) {
  SortedJson names = SortedJson::array();
  for (const Stage stage : stages) names.push_back(std::string(to_string(stage)));
  return names;
}

std::vector<Stage> stages_from_json(const SortedJson& names, const std::string& path) {
  std::vector<Stage> stages;
  for (const SortedJson& name : names) {
    const std::optional<Stage> stage = stage_named(name.get<std::string>());
    if (!stage) throw Error(ErrorKind::data, "the job has a stage that needs a newer lmprep", path);
    stages.push_back(*stage);
  }
  if (stages.empty()) throw std::invalid_argument("no stages");
  return stages;
}

SortedJson plan_to_json(const RunPlan& plan) {
  return {{"shards", plan.shards},
          {"stages", stages_to_json(plan.stages)},
          {"facts", plan.facts},
          {"late_facts", plan.late_facts}};
}

SortedJson range_to_json(const JoinedRange& range) {
  return {{"file", range.file},         {"begin", range.begin},           {"end", range.end},
          {"xxh3", to_hex(range.hash)}, {"sample", to_hex(range.sample)}, {"modified_ns", range.modified_ns}};
}

JoinedRange range_from_json(const SortedJson& json) {
  return {json.at("file"),
          json.at("begin"),
          json.at("end"),
          from_hex(json.at("xxh3")),
          from_hex(json.at("sample")),
          json.at("modified_ns")};
}

}  // namespace

Error damaged_stage_file_error(const std::string& path) {
  return {ErrorKind::data, "the stage file is damaged; remove it, and run the job again", path};
}

std::uint64_t checksum_of(RunPlan plan) {
  plan.late_facts.clear();
  return checksum_of_content(plan_to_json(plan));
}

std::string to_json(const RunPlan& plan) { return seal(plan_to_json(plan)); }

std::optional<RunPlan> read_run_plan(const std::string& path) {
  return unseal(path, [&](const SortedJson& json) {
    RunPlan plan{json.at("shards"), stages_from_json(json.at("stages"), path)};
    json.at("facts").get_to(plan.facts);
    json.at("late_facts").get_to(plan.late_facts);
    return plan;
  });
}

std::string to_json(const Schedule& schedule) {
  return seal({{"plan", to_hex(schedule.plan)},
               {"outline", to_hex(schedule.outline)},
               {"shards", schedule.shards},
               {"stages", stages_to_json(schedule.stages)}});
}

std::optional<Schedule> read_schedule(const std::string& path) {
  return unseal(path, [&](const SortedJson& json) {
    return Schedule{from_hex(json.at("plan")), from_hex(json.at("outline")), json.at("shards"),
                    stages_from_json(json.at("stages"), path)};
  });
}

std::string to_json(const TaskRecord& record) {
  SortedJson json = {{"plan", to_hex(record.plan)}};
  for (const char* list : {"files", "texts", "warnings"}) json[list] = SortedJson::array();
  for (const auto& [name, digest] : record.files)
    json["files"].push_back(
        {{"name", widen_bytes(name)}, {"bytes", digest.bytes}, {"xxh3", to_hex(digest.hash)}});
  for (const auto& [stem, tally] : record.texts) json["texts"].push_back(tally_to_json(stem, tally));
  for (const Message& warning : record.warnings) json["warnings"].push_back(message_to_json(warning));
  for (const JoinedRange& range : record.ranges) json["ranges"].push_back(range_to_json(range));
  return seal(json);
}

std::optional<TaskRecord> read_task_record(const std::string& path) {
  return unseal(path, [](const SortedJson& json) {
    TaskRecord record{from_hex(json.at("plan"))};
    for (const SortedJson& file : json.at("files"))
      record.files[narrow_bytes(file.at("name"))] = {file.at("bytes").get<std::uint64_t>(),
                                                     from_hex(file.at("xxh3"))};
    for (const SortedJson& text : json.at("texts"))
      record.texts[narrow_bytes(text.at("stem"))] = tally_from_json(text);
    for (const SortedJson& warning : json.at("warnings"))
      record.warnings.push_back(message_from_json(warning));
    for (const SortedJson& range : json.value("ranges", SortedJson::array()))
      record.ranges.push_back(range_from_json(range));
    return record;
  });
}

std::string to_json(const TaskStatus& attempt) {
  return seal({{"runner", widen_bytes(attempt.runner)}, {"failure", widen_bytes(attempt.failure)}});
}

std::optional<TaskStatus> read_attempt(const std::string& path) {
  return unseal(path, [](const SortedJson& json) {
    const std::string failure = narrow_bytes(json.at("failure"));
    return TaskStatus{failure.empty() ? TaskStatus::State::started : TaskStatus::State::failed,
                      narrow_bytes(json.at("runner")), failure};
  });
}

}  // namespace lmprep
