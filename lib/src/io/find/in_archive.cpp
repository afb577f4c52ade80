#include "io/find/in_archive.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/strings.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// Whether `member` is a link that may stand for a folder.
bool may_lead_to_folder(const Archive& archive, const Archive::Member& member) {
  if (member.link_target.empty()) return false;
  const Archive::Member* target = archive.find(member.link_target);
  return target == nullptr || !target->obstacle.empty();
}

InputFile member_of(InputFile archive, const Archive::Member& member) {
  archive.name = join_path(archive.path, member.name);
  if (!member.obstacle.empty()) throw Error(ErrorKind::data, std::string(member.obstacle), archive.name);
  archive.member = &member;
  return archive;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (from == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

// File names weigh more than folders, because a forgotten folder is the usual mistake.
std::vector<std::string> nearest_members(const Archive& archive, const std::string& wanted) {
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (const Archive::Member& member : archive.members()) {
    const std::size_t by_file = edit_distance(file_name_of(member.name), file_name_of(wanted));
    ranked.emplace_back(4 * by_file + edit_distance(member.name, wanted), member.name);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (auto& entry : ranked) names.push_back(std::move(entry.second));
  return names;
}

}  // namespace

std::optional<InputFile> PathInArchive::file() const {
  const Archive::Member* member = outer.archive->find(inner);
  if (member == nullptr) return std::nullopt;
  return member_of(outer, *member);
}

std::string PathInArchive::as_folder() const { return join_path(inner, ""); }

bool PathInArchive::is_folder() const {
  const std::string folder = as_folder();
  const std::vector<Archive::Member>& members = outer.archive->members();
  const auto first = std::ranges::lower_bound(members, folder, {}, &Archive::Member::name);
  return first != members.end() && first->name.starts_with(folder);
}

Error PathInArchive::missing_error() const {
  const std::vector<std::string> near = nearest_members(*outer.archive, inner);
  return {ErrorKind::not_found,
          fmt::format("the archive has no member '{}'; {}", inner,
                      near.empty() ? "it holds no files" : "the nearest are " + list_some(near, 5)),
          outer.path};
}

std::vector<InputFile> match_in_archive(const InputFile& outer, const std::string& folder, const Glob& glob) {
  const Archive& archive = *outer.archive;
  if (archive.has_nameless_members()) {
    throw Error(ErrorKind::data,
                "a member's name cannot be decoded, so the glob might miss it; unpack the archive",
                outer.path);
  }
  std::vector<InputFile> files;
  for (const Archive::Member& member : archive.members()) {
    if (!member.name.starts_with(folder)) continue;
    const Glob::State state = glob.after_path(member.name.substr(folder.size()));
    // A link is refused, so that the glob does not pass over it in silence.
    if (glob.matches(state) || (glob.goes_on(state) && may_lead_to_folder(archive, member))) {
      files.push_back(member_of(outer, member));
      continue;
    }
    if (glob.is_recursive()) continue;
    for (std::size_t end = folder.size(); (end = member.name.find('/', end + 1)) != std::string::npos;) {
      if (!glob.matches(glob.after_path(member.name.substr(folder.size(), end - folder.size())))) continue;
      throw Error(
          ErrorKind::data,
          "the glob matches this directory; narrow it, or end it in /** to read the files of all folders",
          outer.path + "/" + member.name.substr(0, end));
    }
  }
  return files;
}

}  // namespace lmprep
