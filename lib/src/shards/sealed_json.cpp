#include "shards/sealed_json.hpp"

#include <fmt/core.h>

#include "base/hash.hpp"
#include "io/byte_stream.hpp"
#include "shards/stage_files.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kStageFileVersion = 1;

bool limit_depth(int depth, SortedJson::parse_event_t /*event*/, const SortedJson& /*value*/) {
  if (depth >= 16) throw std::invalid_argument("nested too deeply");
  return true;
}

}  // namespace

std::string to_hex(std::uint64_t value) { return fmt::format("{:016x}", value); }
std::uint64_t from_hex(const SortedJson& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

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

std::uint64_t checksum_of_content(const SortedJson& content) {
  return hash_block(content.dump(-1, ' ', true), 0);
}

std::string seal(const SortedJson& content) {
  const SortedJson file = {
      {"version", kStageFileVersion}, {"xxh3", to_hex(checksum_of_content(content))}, {"content", content}};
  return file.dump(1, ' ', true) + "\n";
}

void unseal_into(const std::string& path, const std::function<void(const SortedJson&)>& parse) {
  if (!os::exists(path)) return;
  try {
    const SortedJson file = SortedJson::parse(read_file(path), limit_depth);
    if (file.at("version") != kStageFileVersion)
      throw Error(ErrorKind::data, "the stage file has a version that needs a newer lmprep", path);
    if (from_hex(file.at("xxh3")) == checksum_of_content(file.at("content")))
      return parse(file.at("content"));
  } catch (const SortedJson::exception&) {  // reported below
  } catch (const std::logic_error&) {
  }
  throw damaged_stage_file_error(path);
}

}  // namespace lmprep
