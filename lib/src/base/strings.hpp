#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

/// The fields between separators, empty ones too.
inline std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> fields;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    fields.emplace_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return fields;
}

/// Faster than std::count() for a byte that is rare.
inline std::size_t count_rare(std::string_view text, char byte) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(byte, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

inline void replace_all(std::string& text, std::string_view sought, std::string_view replacement) {
  if (sought.empty()) return;
  std::string replaced;
  std::size_t begin = 0;
  for (std::size_t at = text.find(sought); at != std::string::npos; at = text.find(sought, begin)) {
    replaced.append(text, begin, at - begin).append(replacement);
    begin = at + sought.size();
  }
  if (begin > 0) text = std::move(replaced.append(text, begin));
}

/// An enumerator's name, from `names` in the order of the enumeration with spaces between.
template <class Enum>
std::string spelled(Enum value, std::string_view names) {
  return split_at(names, ' ').at(static_cast<std::size_t>(value));
}

/// `a, b, c and 4 more`, for messages.
inline std::string list_some(const std::vector<std::string>& names, std::size_t most = 8) {
  std::string out;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i)
    out.append(i == 0 ? "" : ", ").append(names[i]);
  if (names.size() > most) out.append(" and ").append(std::to_string(names.size() - most)).append(" more");
  return out;
}

}  // namespace lmprep
