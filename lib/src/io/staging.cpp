#include "io/staging.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <set>
#include <thread>

#include "base/stop.hpp"
#include "io/path.hpp"
#include "io/publishing/folder_swap.hpp"
#include "io/publishing/renames.hpp"

namespace lmprep {
namespace {

/// Whether all files in `folder` and below it are among `names`. Both are relative to `root`.
bool holds_only(const std::string& root, const std::string& folder, const std::set<std::string>& names) {
  return std::ranges::all_of(os::list(join_path(root, folder)), [&](const std::string& entry) {
    const std::string name = join_path(folder, entry);
    if (name == kHiddenFolder || names.contains(name)) return true;
    const os::Entry found = os::look_at(join_path(root, name));
    const bool is_folder = found.status && found.status->type == os::FileType::directory && !found.is_link;
    return is_folder && ::access(join_path(root, name).c_str(), R_OK) == 0 && holds_only(root, name, names);
  });
}

/// A stand-in that was moved, or whose real folder was removed, leads nowhere.
void refuse_broken_link(const std::string& hidden) {
  if (os::look_at(hidden).obstacle != os::Entry::Obstacle::broken_link) return;
  throw Error(
      ErrorKind::io,
      "this link leads nowhere; if a killed run left it, put the folder that it names back beside the "
      "destination, or else remove the link",
      hidden);
}

}  // namespace

void remove_tree(const std::string& path) noexcept {
  if (os::try_remove(path)) return;  // first, so that a link is never followed
  try {
    for (const std::string& name : os::list(path)) remove_tree(join_path(path, name));
    os::try_remove(path);
  } catch (const std::exception&) {  // left for the next run
  }
}

Staging::Staging(std::string destination, bool sync, std::stop_token stop)
    : destination_(std::move(destination)),
      hidden_(join_path(destination_, kHiddenFolder)),
      sync_(sync),
      stop_(std::move(stop)),
      run_(RunPlace::make(destination_)),
      folder_(run_.folder()) {
  std::vector<std::string> new_folders;
  for (std::string path = destination_; sync_ && !os::exists(path); path = directory_of(path))
    new_folders.push_back(path);
  os::make_directories(destination_);
  refuse_broken_link(hidden_);
  os::make_directories(hidden_);
  for (const std::string& path : new_folders) os::File::open(directory_of(path)).sync();

  // Locked, so that no other run sees the new folder before it is marked as alive.
  const os::File lock = lock_destination();
  others_ = clean_up_after_others(run_, stop_);
  try {
    os::make_directories(folder_);
    alive_ = os::File::open_for_locking(run_.alive_file());
    alive_->try_lock();
  } catch (...) {
    remove_tree(folder_);
    throw;
  }
}

Staging::~Staging() {
  // Closed first: NFS keeps a removed file, and so its folder, while it is open.
  entries_.clear();
  alive_.reset();
  for (const auto& [directory, other] : elsewhere_) other->keeps_folder_ = keeps_folder_;
  elsewhere_.clear();
  if (!keeps_folder_) remove_tree(folder_);
  for (const std::string& journal : finished_journals_) os::try_remove(journal);
}

// Most often nothing is left, and then the destination need not be writable.
void Staging::recover(const std::string& destination, std::stop_token stop) {
  if (!may_need_clean_up(destination)) return;
  const Staging repairing(destination, false, std::move(stop));
}

void Staging::sweep(const std::string& destination, std::stop_token stop) {
  if (!may_need_clean_up(destination)) return;
  const Staging repairing(destination, false, std::move(stop));
  std::set<std::string> journals;
  for (const auto& [name, file] : repairing.others_.unreported) journals.insert(file.journal);
  for (const std::string& journal : journals) os::try_remove(journal);
}

bool Staging::may_repeat(const std::string& name) const {
  const auto left = others_.unreported.find(name);
  if (left == others_.unreported.end()) return false;
  if (!is_publishing_) return true;
  const auto staged = published_.find(name);
  return staged != published_.end() && staged->second->digest() == left->second.digest;
}

std::string Staging::name_of(const std::string& path) const {
  const std::optional<os::Status> directory = os::status(directory_of(path));
  const bool is_here = directory && directory->identity == os::File::open(destination_).status().identity;
  return is_here ? file_name_of(path) : std::filesystem::absolute(path).string();
}

std::string Staging::path_of(const std::string& name) const {
  return name.starts_with('/') ? name : join_path(destination_, name);
}

os::File Staging::lock_destination() const {
  os::File file = os::File::open_for_locking(join_path(hidden_, "lock"));
  while (file.try_lock() == os::Lock::busy) {
    throw_if_stopped(stop_);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return file;
}

void Staging::with_lock(const std::function<void()>& body) const {
  const os::File lock = lock_destination();
  body();
}

std::string Staging::next_path() { return join_path(folder_, std::to_string(files_made_++)); }

void Staging::refuse_directory(const std::string& name) const {
  const std::string target = join_path(destination_, name);
  if (os::is_directory(target))
    throw Error(ErrorKind::exists, "a directory has the name of an output; move it away", target);
}

OutputFile& Staging::create(const std::string& name, Role role) {
  if (role != Role::scratch) refuse_directory(name);
  Entry& entry =
      entries_.emplace_back(name, role, next_path(), path_of(name), sync_ && role != Role::scratch);
  if (role != Role::scratch) published_[name] = &entry;
  return entry.file;
}

void Staging::create_with(std::string_view name, Role role, std::string_view content) {
  OutputFile& file = create(std::string(name), role);
  file.append(content);
  file.close();
}

std::string Staging::adopt(const std::string& name, Role role, const std::string& source, Digest digest,
                           const ParallelFor& parallel_for) {
  if (name.starts_with('/')) {
    const std::string directory = directory_of(name);
    if (!elsewhere_.contains(directory))
      elsewhere_.emplace(directory, std::make_unique<Staging>(directory, sync_, stop_));
    Staging* other = elsewhere_.at(directory).get();
    std::string staged = other->adopt(file_name_of(name), role, source, digest, parallel_for);
    published_[name] = &other->entries_.back();
    return staged;
  }
  if (source.starts_with(folder_)) {
    Entry& own = *std::ranges::find(entries_, source, [](const Entry& entry) { return entry.file.path(); });
    refuse_directory(name);
    if (sync_) os::File::open(source, own.file.name()).sync();
    own.is_synced = sync_;
    own.name = name;
    own.role = role;
    published_[name] = &own;
    return source;
  }
  OutputFile& file = create(name, role);
  const std::string link = next_path();
  const bool linked = os::try_link(source, link);
  if (!linked) copy_into(file, 0, FileRange(os::File::open(source)), parallel_for);
  file.close();
  if (linked && !os::rename(link, file.path()))
    throw Error(ErrorKind::io, "the staged file was removed during the run", file.name());
  entries_.back().adopted = digest;
  return file.path();
}

void Staging::retire(const std::string& name, Role role) { retired_[name] = role; }

std::map<std::string, Digest> Staging::digests() const {
  std::map<std::string, Digest> all;
  for (const Entry& entry : entries_) {
    if (entry.role != Role::scratch) all[entry.name] = entry.digest();
  }
  return all;
}

void Staging::withdraw(const std::string& name) {
  published_.erase(name);
  for (Entry& entry : entries_) {
    if (entry.name == name) entry.role = Role::scratch;
  }
}

void Staging::withdraw_all() {
  published_.clear();
  retired_.clear();
  for (Entry& entry : entries_) entry.role = Role::scratch;
}

os::File Staging::create_temporary() {
  const std::string path = next_path();
  os::File file = os::File::create(path, path);
  os::try_remove(path);
  return file;
}

void Staging::publish(const std::function<void()>& check) {
  const os::File lock = lock_destination();
  check();
  throw_if_stopped(stop_);
  const Renames renames = list_renames();
  try {
    renames.make(destination_, sync_);
  } catch (...) {
    try {
      renames.undo(destination_, sync_);
    } catch (const std::exception&) {  // the first failure is the one to report
    }
    throw;
  }
}

void Staging::publish_results(const std::function<void()>& check) {
  if (replaces_anything()) sync_files();  // it may take minutes, which other runs should not wait for

  const os::File lock = lock_destination();
  others_ = clean_up_after_others(run_, stop_);
  is_publishing_ = true;
  check();
  const Renames renames = list_renames();
  if (renames.all().empty()) return;
  if (!renames.all().front().moves_in()) sync_files();
  throw_if_stopped(stop_);

  make_or_undo(renames, should_hide(renames));

  std::set<std::string> superseded;
  for (const auto& [name, file] : others_.unreported) {
    if (published_.contains(name) || retired_.contains(name)) superseded.insert(file.journal);
  }
  finished_journals_.assign(superseded.begin(), superseded.end());
  finished_journals_.push_back(run_.journal());
}

Renames Staging::list_renames() {
  std::vector<Rename> renames;
  add_renames("", renames);
  for (const auto& [directory, other] : elsewhere_) other->add_renames(directory, renames);
  std::ranges::stable_sort(renames, {}, &Rename::wave);
  return Renames(std::move(renames));
}

// Old files are moved aside, not removed: that can be undone, and is quick however large they are.
void Staging::add_renames(const std::string& directory, std::vector<Rename>& renames) {
  using Wave = Rename::Wave;
  const std::string own_folder = join_path(kHiddenFolder, file_name_of(folder_));
  const auto staged_name = [&](const std::string& path) { return join_path(own_folder, file_name_of(path)); };
  const auto move_out = [&](const std::string& name, Role role) {
    if (role == Role::scratch) return;
    const std::optional<os::Status> old = os::status(path_of(name));
    if (!old) return;
    const Wave wave = role == Role::marker ? Wave::markers_out : Wave::content_out;
    renames.push_back({wave, directory, name, staged_name(next_path()), old->modified_ns});
  };

  // What comes in last goes out first.
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) move_out(entry->name, entry->role);
  for (const auto& [name, role] : retired_) {
    if (!published_.contains(name)) move_out(name, role);
  }
  for (const Entry& entry : entries_) {
    if (entry.role == Role::scratch) continue;
    const Wave wave = entry.role == Role::marker ? Wave::markers_in : Wave::content_in;
    const std::optional<os::Status> staged = os::status(entry.file.path());
    if (!staged) throw Error(ErrorKind::io, "the staged file was removed during the run", entry.file.name());
    renames.push_back(
        {wave, directory, entry.name, staged_name(entry.file.path()), staged->modified_ns, entry.digest()});
  }
}

// Only markers count, since a dictionary that is there already may well be left as it is.
bool Staging::replaces_anything() const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.role == Role::marker && os::exists(path_of(entry.name));
  });
}

void Staging::sync_files() {
  sync_ = true;
  for (const auto& [directory, other] : elsewhere_) other->sync_files();
  for (Entry& entry : entries_) {
    if (entry.role == Role::scratch || entry.is_synced) continue;
    throw_if_stopped(stop_);
    os::File::open(entry.file.path(), entry.file.name()).sync();
    entry.is_synced = true;
  }
}

// A folder that others use must stay in sight.
bool Staging::should_hide(const Renames& renames) const {
  std::set<std::string> names;
  std::set<std::string> markers;
  for (const Rename& rename : renames.all()) {
    if (!rename.directory.empty()) continue;
    names.insert(rename.name);
    const bool is_marker =
        rename.wave == Rename::Wave::markers_in || rename.wave == Rename::Wave::markers_out;
    if (is_marker && !rename.name.starts_with(kHiddenFolder)) markers.insert(rename.name);
  }
  if (markers.size() < 2 || others_.have_folders || os::look_at(hidden_).is_link) return false;
  return holds_only(destination_, "", names);
}

void Staging::write_journal(const Renames& renames) const {
  const std::string path = run_.journal();
  OutputFile journal(path, path, sync_);
  journal.append(renames.journal());
  journal.close();
  if (!sync_) return;
  os::File::open(folder_).sync();
  os::File::open(hidden_).sync();
}

void Staging::make_or_undo(const Renames& renames, bool hides) {
  const FolderSwap swap(destination_, run_.name);
  keeps_folder_ = true;
  try {
    write_journal(renames);
    const bool is_hidden = hides && swap.try_hide(sync_);
    renames.make(is_hidden ? swap.hidden_path() : destination_, sync_);
    if (is_hidden) swap.reveal(sync_);
    keeps_folder_ = false;
  } catch (...) {
    try {
      renames.undo(swap.is_hidden() ? swap.hidden_path() : destination_, sync_);
      swap.reveal(sync_);
      const std::string journal = run_.journal();
      keeps_folder_ = !os::try_remove(journal) && os::exists(journal);
    } catch (const std::exception&) {  // the next run does it, and the first failure is the one to report
    }
    throw;
  }
}

}  // namespace lmprep
