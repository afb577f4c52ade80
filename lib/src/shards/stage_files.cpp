#include "shards/stage_files.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "io/byte_stream.hpp"

namespace lmprep {
namespace {

using SortedJson = nlohmann::json;  // sorted, since a plan can list a million inputs

constexpr std::uint64_t kStageFileVersion = 1;
constexpr std::array<std::string_view, 4> kStageNames = {"count", "reduce", "encode", "finish"};

std::string to_hex(std::uint64_t value) { return fmt::format("{:016x}", value); }
std::uint64_t from_hex(const SortedJson& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

// Names need not be UTF-8, so each byte is stored as the character of its value.
std::string widen_bytes(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80) text += static_cast<char>(0xC0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
  }
  return text;
}

std::string narrow_bytes(const SortedJson& json) {
  std::string bytes;
  unsigned high = 0;
  for (const char c : json.get<std::string>()) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0xC0) bytes += static_cast<char>(byte | high);
    high = byte >= 0xC0 ? (byte & 1U) << 6 : 0;
  }
  return bytes;
}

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
  json.at("first_lines").get_to(tally.first_lines);
  for (const SortedJson& word : json.at("unknown_words")) tally.unknown_words.push_back(narrow_bytes(word));
  if (!json.at("first_lone_cr").is_null()) tally.first_lone_cr = message_from_json(json.at("first_lone_cr"));
  return tally;
}

SortedJson plan_to_json(const RunPlan& plan) {
  SortedJson json = {{"shards", plan.shards},
                     {"stages", SortedJson::array()},
                     {"facts", plan.facts},
                     {"late_facts", plan.late_facts}};
  for (const Stage stage : plan.stages) json["stages"].push_back(std::string(to_string(stage)));

  return json;
}

std::uint64_t checksum_of_content(const SortedJson& content) {
  return hash_block(content.dump(-1, ' ', true), 0);
}

std::string seal(const SortedJson& content) {
  const SortedJson file = {
      {"version", kStageFileVersion}, {"xxh3", to_hex(checksum_of_content(content))}, {"content", content}};
  return file.dump(1, ' ', true) + "\n";
}

template <class Parse>
auto unseal(const std::string& path, Parse parse) -> std::optional<decltype(parse(SortedJson()))> {
  if (!os::exists(path)) return std::nullopt;
  const auto limit_depth = [](int depth, SortedJson::parse_event_t /*event*/, const SortedJson& /*value*/) {
    return depth < 16 ? true : throw std::invalid_argument("nested too deeply");
  };
  try {
    const SortedJson file = SortedJson::parse(read_file(path), limit_depth);
    if (file.at("version") != kStageFileVersion)
      throw Error(ErrorKind::data, "the stage file has a version that needs a newer lmprep", path);
    if (from_hex(file.at("xxh3")) == checksum_of_content(file.at("content")))
      return parse(file.at("content"));
  } catch (const SortedJson::exception&) {  // reported below
  } catch (const std::logic_error&) {
  }
  throw Error(ErrorKind::data, "the stage file is damaged; remove it, and run the job again", path);
}

}  // namespace

std::string_view to_string(Stage stage) { return kStageNames.at(static_cast<std::size_t>(stage)); }

std::uint64_t checksum_of(RunPlan plan) {
  plan.late_facts.clear();
  return checksum_of_content(plan_to_json(plan));
}

std::string to_json(const RunPlan& plan) { return seal(plan_to_json(plan)); }

std::optional<RunPlan> read_run_plan(const std::string& path) {
  return unseal(path, [](const SortedJson& json) {
    RunPlan plan{json.at("shards").get<std::size_t>()};
    for (const SortedJson& name : json.at("stages")) {
      const auto* found = std::ranges::find(kStageNames, name.get<std::string>());
      plan.stages.push_back(static_cast<Stage>(found - kStageNames.begin()));
    }
    if (plan.stages.empty()) throw std::invalid_argument("no stages");
    json.at("facts").get_to(plan.facts);
    json.at("late_facts").get_to(plan.late_facts);
    return plan;
  });
}

std::string to_json(const TaskRecord& record) {
  SortedJson json = {{"plan", to_hex(record.plan)}};
  json["files"] = json["texts"] = json["warnings"] = SortedJson::array();
  for (const auto& [name, digest] : record.files)
    json["files"].push_back(
        {{"name", widen_bytes(name)}, {"bytes", digest.bytes}, {"xxh3", to_hex(digest.hash)}});
  for (const auto& [stem, tally] : record.texts) json["texts"].push_back(tally_to_json(stem, tally));
  for (const Message& warning : record.warnings) json["warnings"].push_back(message_to_json(warning));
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
