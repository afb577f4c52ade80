#include "io/input.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <glob.h>

#include <cerrno>
#include <numeric>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "io/codecs.hpp"
#include "io/decompress.hpp"
#include "io/path.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

bool has_wildcards(std::string_view path) { return path.find_first_of("*?[") != std::string_view::npos; }

std::string with_language(const std::string& prefix, const std::string& language) {
  return language.empty() ? prefix : prefix + "." + language;
}

std::vector<std::string> expand_glob(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> cleanup(&found, ::globfree);
  // A directory that cannot be read must not pass for a smaller corpus.
  const auto is_fatal = [](const char* /*path*/, int code) {
    return code != ENOENT && code != ENOTDIR ? 1 : 0;
  };
  const int code = ::glob(pattern.c_str(), GLOB_NOSORT, is_fatal, &found);
  if (code == GLOB_NOMATCH) return {};
  if (code != 0)
    throw Error(ErrorKind::io, "cannot read a directory that the pattern leads through", pattern);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

bool matches(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0;
}

/// Whether `member` may be a link to a folder that the pattern would enter on disk.
bool may_hide_matches(const Archive& archive, const Archive::Member& member, const std::string& pattern) {
  if (member.link_target.empty()) return false;
  if (const auto* target = archive.find(member.link_target); target != nullptr && target->obstacle.empty())
    return false;
  for (std::size_t slash = 0; (slash = pattern.find('/', slash + 1)) != std::string::npos;) {
    if (matches(pattern.substr(0, slash), member.name)) return true;
  }
  return false;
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

/// Sorts by name, and refuses `x` beside `x.gz`, or `x.gz` beside `x.zst`.
std::vector<InputFile> one_per_stem(const std::vector<std::pair<std::string, InputFile>>& candidates) {
  std::map<std::string, std::string> seen;
  std::vector<InputFile> files;
  for (const auto& [stem, file] : candidates) {
    if (const auto [other, fresh] = seen.emplace(stem, file.name); !fresh) {
      throw Error(ErrorKind::data, fmt::format("both {} and {} exist; remove one", other->second, file.name),
                  stem);
    }
    files.push_back(file);
  }
  std::ranges::sort(files, {}, &InputFile::name);
  return files;
}

}  // namespace

std::uint64_t Input::stored_size() const {
  std::uint64_t total = 0;
  for (const InputFile& file : files) total += file.stored_size();
  return total;
}

std::optional<std::pair<InputFile, std::string>> InputFinder::enter_archive(const std::string& path) {
  for (std::size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    const std::string outer = path.substr(0, slash);
    const auto status = os::status(outer);
    if (!status) break;
    if (status->type != os::FileType::regular) continue;
    std::shared_ptr<Archive>& archive = archives_[outer];
    if (!archive) archive = std::make_shared<Archive>(outer, stop_);
    std::string inner = path.substr(slash + 1);
    while (inner.starts_with("./")) inner.erase(0, 2);
    return std::pair(InputFile{outer, outer, *status, archive}, inner);
  }
  return std::nullopt;
}

std::vector<InputFile> InputFinder::named(const std::string& path) {
  if (const auto status = os::status(path)) return {{path, path, *status}};
  if (const auto inside = enter_archive(path)) {
    if (const auto* member = inside->first.archive->find(inside->second))
      return {member_of(inside->first, *member)};
  }
  return {};
}

std::vector<InputFile> InputFinder::matching(const std::string& pattern) {
  std::vector<InputFile> files;
  if (const auto inside = enter_archive(pattern)) {
    if (inside->first.archive->has_nameless_members()) {
      throw Error(ErrorKind::data,
                  "a member's name cannot be decoded, so the glob might miss it; unpack the archive",
                  inside->first.path);
    }
    for (const Archive::Member& member : inside->first.archive->members()) {
      if (matches(inside->second, member.name) ||
          may_hide_matches(*inside->first.archive, member, inside->second))
        files.push_back(member_of(inside->first, member));
    }
    return files;
  }
  for (const std::string& path : expand_glob(pattern)) {
    const auto status = os::status(path);
    if (!status) throw Error(ErrorKind::not_found, "the link leads nowhere; mend or remove it", path);
    files.push_back({path, path, *status});
  }
  return files;
}

std::vector<InputFile> InputFinder::search(const std::string& prefix, const std::string& language) {
  if (prefix == "-") {
    os::Status status = os::File::standard_input().status();
    status.type = os::FileType::pipe;  // even a redirected file has one position
    return {{"<stdin>", "-", status}};
  }
  const std::string path = with_language(prefix, language);
  std::vector<std::string> suffixes = {""};
  for (const Codec& codec : codecs()) {
    if (!language.empty()) suffixes.insert(suffixes.end(), codec.suffixes.begin(), codec.suffixes.end());
  }
  std::vector<std::pair<std::string, InputFile>> candidates;
  for (const bool as_pattern : {false, true}) {
    if (as_pattern && (!candidates.empty() || !has_wildcards(path))) break;
    for (const std::string& suffix : suffixes) {
      for (InputFile& file : as_pattern ? matching(path + suffix) : named(path + suffix)) {
        file.trust_suffix = language.empty() || !suffix.empty();  // "xz" may be a language
        std::string stem = file.name.substr(0, file.name.size() - suffix.size());
        candidates.emplace_back(std::move(stem), std::move(file));
      }
    }
    // The very name wins, as in fairseq, which knows no other.
    if (!as_pattern && !candidates.empty() && candidates[0].second.name == path) candidates.resize(1);
  }
  return one_per_stem(candidates);
}

bool InputFinder::exists(const std::string& prefix, const std::string& language) {
  return !search(prefix, language).empty();
}

Input InputFinder::find(const std::string& prefix, const std::string& language) {
  Input input{prefix == "-" ? "<stdin>" : with_language(prefix, language), search(prefix, language)};
  if (input.files.empty() && !language.empty() && prefix.ends_with("." + language)) {
    throw Error(ErrorKind::not_found,
                "no such file; the language is added to the prefix, so leave it out there", input.name);
  }
  if (input.files.empty()) fail_missing(input.name);
  for (const InputFile& file : input.files) {
    if (file.status.type == os::FileType::directory) {
      throw Error(ErrorKind::data,
                  fmt::format("this is a directory; name a file, or its files by a quoted glob: '{}'",
                              join_path(file.name, "*")),
                  file.name);
    }
    if (file.status.type == os::FileType::pipe && !pipes_.insert(file.status.identity).second) {
      throw Error(ErrorKind::usage, "a pipe can be read only once, but it is given for two inputs",
                  file.name);
    }
  }
  if (input.files.size() == 1) input.name = input.files[0].name;
  return input;
}

InputFile InputFinder::find_one(const std::string& path) {
  Input input = find(path);
  if (input.files.size() == 1) return std::move(input.files[0]);
  throw Error(ErrorKind::usage,
              fmt::format("the pattern matches {} files where one is needed", input.files.size()), path);
}

void InputFinder::fail_missing(const std::string& path) {
  if (const auto inside = enter_archive(path)) {
    const std::vector<std::string> near = nearest_members(*inside->first.archive, inside->second);
    throw Error(ErrorKind::not_found,
                fmt::format("the archive has no member '{}'; {}", inside->second,
                            near.empty() ? "it holds no files" : "the nearest are " + list_some(near, 5)),
                inside->first.path);
  }
  throw Error(ErrorKind::not_found,
              has_wildcards(path) ? "no file has this name or matches it" : "no such file", path);
}

OpenInput open_input(const InputFile& file, const std::stop_token& stop) {
  OpenInput open = [&]() -> OpenInput {
    if (file.member != nullptr && !file.member->offset)
      return {file.archive->open(*file.member, file.name), {}};
    os::File opened = file.path == "-" ? os::File::standard_input() : os::File::open(file.path);
    // The files of /proc and some of FUSE claim to be empty.
    if (!file.can_reopen() || file.status.size == 0) return {stream_pipe(std::move(opened), stop), {}};
    FileRange range(std::move(opened));
    if (file.member != nullptr) range = range.part(*file.member->offset, file.member->size);
    return {stream_range(range, stop), range};
  }();
  if (decompress(open.stream, file.name)) {
    open.range.reset();
  } else if (file.trust_suffix && !open.stream.peek(kKiB).starts_with("version https://git-lfs")) {
    refuse_codec_suffix(file.name);  // a Git LFS pointer gets a better message from its reader
  }
  return open;
}

}  // namespace lmprep
