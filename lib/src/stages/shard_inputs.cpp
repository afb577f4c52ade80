#include "stages/shard_inputs.hpp"

#include <fmt/core.h>

#include "stages/sealed_json.hpp"

namespace lmprep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Portion, begin, end, skipped_lines, most_lines)

namespace {

struct PlannedFile {
  std::string name;
  std::string path;
  std::string member;
  std::string size_and_time;
  bool trust_suffix = true;
  Portion portion;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedFile, name, path, member, size_and_time, trust_suffix, portion)

struct PlannedInput {
  std::string name;
  std::vector<PlannedFile> files = {};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedInput, name, files)

PlannedInput as_planned(const Input& input) {
  PlannedInput planned{input.name};
  for (const InputFile& file : input.files) {
    const std::string member = file.member != nullptr ? file.member->name : "";
    planned.files.push_back(
        {file.name, file.path, member, size_and_time_of(file), file.trust_suffix, file.portion});
  }
  return planned;
}

}  // namespace

std::vector<std::string> pack_shard_inputs(const std::vector<std::vector<Input>>& divided) {
  std::vector<std::string> partitions(divided.empty() ? 0 : divided.front().size());
  for (std::size_t shard = 0; shard < partitions.size(); ++shard) {
    SortedJson texts = SortedJson::array();
    for (const std::vector<Input>& shards : divided) texts.push_back(as_planned(shards[shard]));
    partitions[shard] = widen_strings(texts).dump();
  }
  return partitions;
}

ShardInputs ShardInputFinder::find(const std::string& partition) {
  const auto texts = narrow_strings(SortedJson::parse(partition)).get<std::vector<PlannedInput>>();
  ShardInputs inputs;
  for (const PlannedInput& text : texts) {
    Input input{.name = text.name, .partial = true};
    for (const PlannedFile& planned : text.files) {
      InputFile file{.name = planned.name,
                     .path = planned.path,
                     .trust_suffix = planned.trust_suffix,
                     .portion = planned.portion};
      const std::string now = look_up(file, planned.member) ? size_and_time_of(file) : "absent";
      if (now != planned.size_and_time)
        throw changed_job_error(name_in_key(file.name), planned.size_and_time, now, "");
      input.files.push_back(std::move(file));
    }
    inputs.push_back(std::move(input));
  }
  return inputs;
}

bool ShardInputFinder::look_up(InputFile& file, const std::string& member) {
  const std::optional<os::Status> status = os::status(file.path);
  if (!status) return false;
  file.status = *status;
  if (member.empty()) return true;
  std::shared_ptr<Archive>& archive = archives_[file.path];
  if (!archive) archive = std::make_shared<Archive>(file.path, stop_);
  file.archive = archive;
  file.member = archive->find(member);
  return file.member != nullptr;
}

std::string name_in_key(const std::string& input_name) { return "the input '" + printable(input_name) + "'"; }

std::string size_and_time_of(const InputFile& file) {
  const std::uint64_t bytes = file.member != nullptr ? file.member->size : file.status.size;
  return fmt::format("{} bytes (modified at {} ns)", bytes, file.status.modified_ns);
}

Error changed_job_error(const std::string& name, const std::string& was, const std::string& is,
                        const std::string& path) {
  return {ErrorKind::exists,
          fmt::format("the job has changed since it was planned here: {} was {} and is now {}; undo that to "
                      "resume, or pass 'lmprep cluster --restart' to discard its work, with the job's "
                      "--overwrite if it had finished",
                      name, was, is),
          path};
}

}  // namespace lmprep
