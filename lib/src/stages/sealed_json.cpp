#include "stages/sealed_json.hpp"

#include <stdexcept>
#include <string_view>

#include "base/hash.hpp"
#include "io/byte_stream.hpp"
#include "lmprep/job.hpp"

namespace lmprep {
namespace {

/// Of the form that seal() gives. The content's form may change with each release.
constexpr std::uint64_t kStageFileVersion = 2;

bool limit_depth(int depth, SortedJson::parse_event_t /*event*/, const SortedJson& /*value*/) {
  if (depth >= 16) throw std::invalid_argument("nested too deeply");
  return true;
}

/// From Latin-1 to UTF-8.
std::string widen_bytes(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80) text += static_cast<char>(0xC0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
  }
  return text;
}

std::string narrow_bytes(std::string_view text) {
  std::string bytes;
  unsigned high = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0xC0) bytes += static_cast<char>(byte | high);
    high = byte >= 0xC0 ? (byte & 1U) << 6 : 0;
  }
  return bytes;
}

SortedJson convert_strings(const SortedJson& json, std::string (*convert)(std::string_view)) {
  if (json.is_string()) return convert(json.get_ref<const std::string&>());
  if (json.is_primitive()) return json;
  SortedJson converted(json.type());
  for (const auto& item : json.items()) {
    SortedJson value = convert_strings(item.value(), convert);
    if (json.is_object()) {
      converted[convert(item.key())] = std::move(value);
    } else {
      converted.push_back(std::move(value));
    }
  }
  return converted;
}

std::uint64_t checksum_of_widened(const SortedJson& content) {
  return hash_block(content.dump(-1, ' ', true), 0);
}

}  // namespace

SortedJson widen_strings(const SortedJson& json) { return convert_strings(json, widen_bytes); }

SortedJson narrow_strings(const SortedJson& json) { return convert_strings(json, narrow_bytes); }

std::uint64_t checksum_of_content(const SortedJson& content) {
  return checksum_of_widened(widen_strings(content));
}

std::string seal(const SortedJson& content) {
  SortedJson file = {{"version", kStageFileVersion}, {"release", version()}};
  file["content"] = widen_strings(content);
  file["xxh3"] = checksum_of_widened(file["content"]);
  return file.dump(1, ' ', true) + "\n";
}

void unseal_into(const std::string& path, const std::function<void(const SortedJson&)>& parse) {
  if (!os::exists(path)) return;
  try {
    const SortedJson file = SortedJson::parse(read_file(path), limit_depth);
    if (file.at("version") != kStageFileVersion || file.at("release") != std::string(version())) return;
    const SortedJson& content = file.at("content");
    if (file.at("xxh3") == checksum_of_widened(content)) return parse(narrow_strings(content));
  } catch (const SortedJson::exception&) {  // reported below
  } catch (const std::logic_error&) {
  }
  throw damaged_stage_file_error(path);
}

bool is_from_other_release(const std::string& path) {
  if (!os::exists(path)) return false;
  bool is_own = false;
  unseal_into(path, [&](const SortedJson& /*content*/) { is_own = true; });
  return !is_own;
}

Error damaged_stage_file_error(const std::string& path) {
  return {ErrorKind::data, "the stage file is damaged; remove it, and run the job again", path};
}

}  // namespace lmprep
