// The JSON of stage files: with a checksum and the release that wrote it, and able to hold any bytes.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "lmprep/error.hpp"

namespace lmprep {

using SortedJson = nlohmann::json;  // sorted, since a plan can list a million inputs

/// Names need not be UTF-8, so each byte of a string or a key is stored as the character of its value.
SortedJson widen_strings(const SortedJson& json);
SortedJson narrow_strings(const SortedJson& json);

std::uint64_t checksum_of_content(const SortedJson& content);
std::string seal(const SortedJson& content);

/// Gives the content to `parse`, unless there is no such file. Stage files are scratch, so one from another
/// release counts as absent too. Throws if it is damaged. `parse` may throw the JSON library's errors and
/// std::logic_error, which mean damage.
void unseal_into(const std::string& path, const std::function<void(const SortedJson&)>& parse);
bool is_from_other_release(const std::string& path);

template <class T>
std::optional<T> unseal(const std::string& path) {
  std::optional<T> result;
  unseal_into(path, [&](const SortedJson& content) { result = content.get<T>(); });
  return result;
}

Error damaged_stage_file_error(const std::string& path);

}  // namespace lmprep
