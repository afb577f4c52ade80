// The JSON of stage files: versioned, with a checksum, and able to hold any bytes.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace lmprep {

using SortedJson = nlohmann::json;  // sorted, since a plan can list a million inputs

std::string to_hex(std::uint64_t value);
std::uint64_t from_hex(const SortedJson& text);

/// Names need not be UTF-8, so each byte is stored as the character of its value.
std::string widen_bytes(std::string_view bytes);
std::string narrow_bytes(const SortedJson& json);

std::uint64_t checksum_of_content(const SortedJson& content);
std::string seal(const SortedJson& content);

/// Gives the content to `parse`, unless there is no such file. Throws if it is damaged or of a newer version.
/// `parse` may throw the JSON library's errors and std::logic_error, which mean damage too.
void unseal_into(const std::string& path, const std::function<void(const SortedJson&)>& parse);

template <class Parse>
auto unseal(const std::string& path, Parse parse) {
  std::optional<decltype(parse(SortedJson()))> result;
  unseal_into(path, [&](const SortedJson& content) { result = parse(content); });
  return result;
}

}  // namespace lmprep
