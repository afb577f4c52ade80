#include "shards/shares.hpp"

#include <fmt/core.h>

#include "shards/sealed_json.hpp"

namespace lmprep {
namespace {

SortedJson file_to_json(const InputFile& file) {
  const Portion& portion = file.portion;
  SortedJson json = {{"name", widen_bytes(file.name)},
                     {"path", widen_bytes(file.path)},
                     {"fact", fact_of(file)},
                     {"trust_suffix", file.trust_suffix},
                     {"portion", {portion.begin, portion.end, portion.skipped_lines, portion.most_lines}}};
  if (file.member != nullptr) json["member"] = widen_bytes(file.member->name);
  return json;
}

}  // namespace

std::vector<std::string> pack_shares(const std::vector<std::vector<Input>>& divided) {
  std::vector<std::string> parcels(divided.empty() ? 0 : divided.front().size());
  for (std::size_t shard = 0; shard < parcels.size(); ++shard) {
    SortedJson texts = SortedJson::array();
    for (const std::vector<Input>& shards : divided) {
      SortedJson files = SortedJson::array();
      for (const InputFile& file : shards[shard].files) files.push_back(file_to_json(file));
      texts.push_back({{"name", widen_bytes(shards[shard].name)}, {"files", std::move(files)}});
    }
    parcels[shard] = texts.dump();
  }
  return parcels;
}

Share ShareFinder::find(const std::string& parcel) {
  Share share;
  for (const SortedJson& text : SortedJson::parse(parcel)) {
    Input input{.name = narrow_bytes(text.at("name")), .partial = true};
    for (const SortedJson& json : text.at("files")) {
      InputFile file{narrow_bytes(json.at("name")), narrow_bytes(json.at("path"))};
      const auto member =
          json.contains("member") ? std::optional(narrow_bytes(json.at("member"))) : std::nullopt;
      const std::string was = json.at("fact");
      const std::string is = look_up(file, member) ? fact_of(file) : "absent";
      if (is != was) throw changed_job_error(fact_name_of(file.name), was, is, "");
      const SortedJson& portion = json.at("portion");
      file.portion = {portion.at(0), portion.at(1), portion.at(2), portion.at(3)};
      file.trust_suffix = json.at("trust_suffix");
      input.files.push_back(std::move(file));
    }
    share.push_back(std::move(input));
  }
  return share;
}

bool ShareFinder::look_up(InputFile& file, const std::optional<std::string>& member) {
  const std::optional<os::Status> status = os::status(file.path);
  if (!status) return false;
  file.status = *status;
  if (!member) return true;
  std::shared_ptr<Archive>& archive = archives_[file.path];
  if (!archive) archive = std::make_shared<Archive>(file.path, stop_);
  file.archive = archive;
  file.member = archive->find(*member);
  return file.member != nullptr;
}

std::string fact_name_of(const std::string& input_name) {
  return "the input '" + printable(input_name) + "'";
}

std::string fact_of(const InputFile& file) {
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
