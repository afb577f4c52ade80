#include "io/publishing/renames.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "io/os.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

// A journal is fields that each end in a zero byte, since a path may hold any other.
constexpr std::size_t kFieldsOfRename = 7;
constexpr std::string_view kJournalEnd = "end";

struct RenamePaths {
  std::string from;
  std::string to;
};

std::string path_in(const std::string& root, const Rename& rename, const std::string& name) {
  return join_path(rename.directory.empty() ? root : rename.directory, name);
}

RenamePaths paths_of(const std::string& root, const Rename& rename) {
  std::string published = path_in(root, rename, rename.name);
  std::string staged = path_in(root, rename, rename.staged);
  if (rename.moves_in()) return {std::move(staged), std::move(published)};
  return {std::move(published), std::move(staged)};
}

bool stays_in_directory(const std::string& name) {
  return !name.empty() && !name.starts_with('/') && std::ranges::count(split_at(name, '/'), "..") == 0;
}

/// A journal may come with a folder that was downloaded, so it can only move a file to and from a staging
/// folder that lies beside that file.
std::optional<Rename> parse_rename(std::span<const std::string> fields) {
  const auto wave = parse_decimal<unsigned>(fields[0]);
  const auto modified_ns = parse_decimal<std::int64_t>(fields[4]);
  const auto bytes = parse_decimal<std::uint64_t>(fields[5]);
  const auto hash = parse_decimal<std::uint64_t>(fields[6]);
  if (!wave || !modified_ns || !bytes || !hash || *wave > static_cast<unsigned>(Rename::Wave::markers_in))
    return std::nullopt;

  Rename rename{
      static_cast<Rename::Wave>(*wave), fields[1], fields[2], fields[3], *modified_ns, {*bytes, *hash}};
  if (!stays_in_directory(rename.name) || !stays_in_directory(rename.staged)) return std::nullopt;
  if (!rename.staged.starts_with(join_path(kHiddenFolder, kStagingFolderPrefix))) return std::nullopt;
  return rename;
}

}  // namespace

std::optional<Renames> Renames::from_journal(std::string_view journal) {
  const std::vector<std::string> fields = split_at(journal, '\0');
  if (fields.back() != kJournalEnd || fields.size() % kFieldsOfRename != 1) return std::nullopt;
  std::vector<Rename> all;
  for (std::size_t first = 0; first + 1 < fields.size(); first += kFieldsOfRename) {
    std::optional<Rename> rename = parse_rename(std::span(fields).subspan(first, kFieldsOfRename));
    if (!rename) return std::nullopt;
    all.push_back(std::move(*rename));
  }
  return Renames(std::move(all));
}

std::string Renames::journal() const {
  std::string text;
  for (const Rename& rename : all_) {
    for (const std::string& field :
         {std::to_string(static_cast<unsigned>(rename.wave)), rename.directory, rename.name, rename.staged,
          std::to_string(rename.modified_ns), std::to_string(rename.digest.bytes),
          std::to_string(rename.digest.hash)}) {
      text += field;
      text += '\0';
    }
  }
  return text.append(kJournalEnd);
}

void Renames::make(const std::string& root, bool sync) const {
  for (std::size_t i = 0; i < all_.size(); ++i) {
    const Rename& rename = all_[i];
    const RenamePaths paths = paths_of(root, rename);
    const bool has_own_folder =
        directory_of(rename.name) != "." && directory_of(rename.name) != kHiddenFolder;
    if (rename.moves_in() && has_own_folder) os::make_directories(directory_of(paths.to));
    if (!os::rename(paths.from, paths.to) && rename.moves_in())
      throw Error(ErrorKind::io, "the staged file was removed during the run", paths.to);

    const bool ends_wave = i + 1 == all_.size() || all_[i + 1].wave != rename.wave;
    if (sync && ends_wave) sync_directories(root);
  }
}

void Renames::undo(const std::string& root, bool sync) const {
  for (std::size_t i = all_.size(); i-- > 0;) {
    const RenamePaths paths = paths_of(root, all_[i]);
    if (!os::exists(paths.from)) os::rename(paths.to, paths.from);

    const bool begins_wave = i == 0 || all_[i - 1].wave != all_[i].wave;
    if (sync && begins_wave) sync_directories(root);
  }
}

bool Renames::are_all_made(const std::string& root) const {
  return all_.empty() || !os::exists(paths_of(root, all_.back()).from);
}

bool Renames::are_outdated(const std::string& root, std::int64_t since_ns) const {
  std::set<std::pair<std::string, std::int64_t>> moved;
  for (const Rename& rename : all_) moved.emplace(path_in(root, rename, rename.name), rename.modified_ns);
  return std::ranges::any_of(all_, [&](const Rename& rename) {
    const std::string path = path_in(root, rename, rename.name);
    const std::optional<os::Status> found = os::status(path);
    return found && found->modified_ns > since_ns && !moved.contains({path, found->modified_ns});
  });
}

void Renames::sync_directories(const std::string& root) const {
  std::set<std::string> directories = {root};
  for (const Rename& rename : all_) directories.insert(directory_of(path_in(root, rename, rename.name)));
  for (const std::string& directory : directories) {
    if (os::exists(directory)) os::File::open(directory).sync();
  }
}

}  // namespace lmprep
