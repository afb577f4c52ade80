#include "io/find/file_kinds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "io/compression/codecs.hpp"
#include "io/find/glob.hpp"
#include "io/path.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }

std::string in_lower_case(std::string name) {
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name;
}

/// Where the extension of a name starts, or npos.
std::size_t find_extension(std::string_view name) {
  name = without_codec_suffix(name);
  for (std::size_t dot = 0; (dot = name.rfind('.')) != std::string_view::npos; name = name.substr(0, dot)) {
    if (!std::ranges::all_of(name.substr(dot + 1), is_ascii_digit)) return dot;
  }
  return std::string_view::npos;
}

/// A pattern for all of `texts`: what they start with.
std::string pattern_for(const std::set<std::string>& texts) {
  const std::string& first = *texts.begin();
  if (texts.size() == 1) return escape_wildcards(first);
  std::string shared(first.begin(), std::ranges::mismatch(first, *texts.rbegin()).in1);
  if (!shared.empty()) return escape_wildcards(shared) + "*";
  for (const std::string& text : texts) {
    if (!shared.ends_with(text.front())) shared += text.front();
  }
  return "[" + shared + "]*";
}

struct FilesOfKind {
  std::string example;
  std::uint64_t bytes = 0;
  /// Their names from the extension on, or whole if they have none.
  std::set<std::string> endings;
};

}  // namespace

std::string_view without_codec_suffix(std::string_view name) {
  for (const Codec& codec : codecs()) {
    for (const std::string_view suffix : codec.suffixes) {
      if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
    }
  }
  return name;
}

std::string kind_of_file(std::string_view path) {
  const std::string name = in_lower_case(file_name_of(path));
  const std::size_t dot = find_extension(name);
  if (dot == std::string::npos) return "";
  std::string kind = name.substr(dot, name.find('.', dot + 1) - dot);
  std::erase_if(kind, is_ascii_digit);  // as in news.en-00001-of-00100
  return kind;
}

void refuse_mixed_kinds(const std::string& folder, const std::vector<InputFile>& files) {
  std::map<std::string, FilesOfKind> kinds;
  for (const InputFile& file : files) {
    const std::string name = file_name_of(file.name);
    const std::string kind = kind_of_file(name);
    FilesOfKind& group = kinds[kind];
    if (group.example.empty()) group.example = name;
    group.bytes += file.stored_size();
    group.endings.insert(kind.empty() ? name : name.substr(find_extension(in_lower_case(name))));
  }
  if (kinds.size() <= 1) return;

  std::vector<std::string> examples;
  examples.reserve(kinds.size());
  for (const auto& [kind, group] : kinds) examples.push_back(group.example);
  const auto largest =
      std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.bytes; });
  const std::string pattern =
      (largest->first.empty() ? "**/" : "**/*") + pattern_for(largest->second.endings);
  throw Error(ErrorKind::data,
              fmt::format("the directory holds files of {} kinds ({}); choose by a quoted glob, such as '{}'",
                          kinds.size(), list_some(examples, 5), join_path(escape_wildcards(folder), pattern)),
              folder);
}

}  // namespace lmprep
