#include "io/staging.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "base/stop.hpp"
#include "base/strings.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

bool lies_in_own_folder(const std::string& name) {
  return name.find('/') != std::string::npos && directory_of(name) != kHiddenFolder;
}

/// A run holds a lock on this file in its folder for as long as it lives.
constexpr std::string_view kAliveFile = "alive";

/// Folders are named `staging@HOST@PID@RANDOM`.
std::string prefix_of_this_host() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  std::string host = name.data();
  std::ranges::replace_if(
      host, [](char c) { return c == '/' || c == '@'; }, '_');
  return fmt::format("staging@{}@", host);
}

// A lock is surer than a process id, which is reused and means nothing in another container.
bool is_abandoned(const std::string& folder) {
  try {
    const os::Lock lock = os::File::open_for_locking(join_path(folder, kAliveFile)).try_lock();
    if (lock != os::Lock::unsupported) return lock == os::Lock::taken;
    const auto process = parse_decimal<pid_t>(split_at(file_name_of(folder), '@')[2]);
    return process && ::kill(*process, 0) != 0 && errno == ESRCH;
  } catch (const Error&) {  // another user's
    return false;
  }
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
      stop_(std::move(stop)) {
  std::vector<std::string> new_folders;
  for (std::string path = destination_; sync_ && !os::exists(path); path = directory_of(path))
    new_folders.push_back(path);
  os::make_directories(destination_);
  os::make_directories(hidden_);
  for (const std::string& path : new_folders) os::File::open(directory_of(path)).sync();

  const std::string prefix = prefix_of_this_host();
  // Locked, so that no other run sees the new folder before it is marked as alive.
  const os::File lock = lock_destination();
  for (const std::string& name : os::list(hidden_)) {
    const std::string folder = join_path(hidden_, name);
    if (name.starts_with(prefix) && is_abandoned(folder)) remove_tree(folder);
  }
  std::random_device random;
  folder_ = join_path(hidden_, fmt::format("{}{}@{:08x}{:08x}", prefix, ::getpid(), random(), random()));
  try {
    os::make_directories(folder_);
    alive_ = os::File::open_for_locking(join_path(folder_, kAliveFile));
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
  remove_tree(folder_);
}

void Staging::sweep(const std::string& destination, std::stop_token stop) {
  const std::string prefix = prefix_of_this_host();
  const auto is_this_hosts = [&](const std::string& name) { return name.starts_with(prefix); };
  // Most often nothing is left, and then the destination need not be writable.
  if (std::ranges::none_of(os::list(join_path(destination, kHiddenFolder)), is_this_hosts)) return;
  const Staging sweeping(destination, false, std::move(stop));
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
  const std::string target = join_path(destination_, name);
  return entries_.emplace_back(name, role, next_path(), target, sync_ && role != Role::scratch).file;
}

void Staging::create_with(std::string_view name, Role role, std::string_view content) {
  OutputFile& file = create(std::string(name), role);
  file.append(content);
  file.close();
}

std::string Staging::adopt(const std::string& name, Role role, const std::string& source, Digest digest,
                           const ParallelFor& parallel_for) {
  if (source.starts_with(folder_)) {
    Entry& own = *std::ranges::find(entries_, source, [](const Entry& entry) { return entry.file.path(); });
    refuse_directory(name);
    if (sync_) os::File::open(source, own.file.name()).sync();
    own.name = name;
    own.role = role;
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

void Staging::retire(const std::string& name, Role role) {
  create(name, role).close();
  entries_.back().retired = true;
}

std::map<std::string, Digest> Staging::digests() const {
  std::map<std::string, Digest> all;
  for (const Entry& entry : entries_) {
    if (entry.role != Role::scratch && !entry.retired)
      all[entry.name] = entry.adopted.value_or(entry.file.digest());
  }
  return all;
}

void Staging::withdraw(const std::string& name) {
  for (Entry& entry : entries_) {
    if (entry.name == name) entry.role = Role::scratch;
  }
}

void Staging::withdraw_all() {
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
  std::vector<Move> done;
  done.reserve(2 * entries_.size());
  try {
    move_all(Role::marker, false, done);
    move_all(Role::content, false, done);
    move_all(Role::content, true, done);
    move_all(Role::marker, true, done);
  } catch (...) {
    undo(done);
    throw;
  }
}

// Old files are moved aside, not removed: that can be undone, and is quick however large they are.
void Staging::move_all(Role role, bool inwards, std::vector<Move>& done) const {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[inwards ? i : entries_.size() - 1 - i];  // what comes last goes first
    if (entry.role != role || (inwards && entry.retired)) continue;
    const std::string target = join_path(destination_, entry.name);
    if (inwards && lies_in_own_folder(entry.name)) os::make_directories(directory_of(target));
    Move move = inwards ? Move{entry.file.path(), target} : Move{target, entry.file.path() + ".old"};
    if (os::rename(move.from, move.to)) {
      done.push_back(std::move(move));
    } else if (inwards) {
      throw Error(ErrorKind::io, "the staged file was removed during the run", target);
    }
  }
  sync_directories();
}

void Staging::sync_directories() const {
  if (!sync_) return;
  std::set<std::string> folders;
  for (const Entry& entry : entries_) {
    if (lies_in_own_folder(entry.name)) folders.insert(directory_of(join_path(destination_, entry.name)));
  }
  for (const std::string& folder : folders) {
    if (os::exists(folder)) os::File::open(folder).sync();
  }
  os::File::open(hidden_).sync();
  os::File::open(destination_).sync();
}

// Going back passes through the same states as going forward, so it may stop at any of them.
void Staging::undo(const std::vector<Move>& done) const noexcept {
  try {
    for (auto move = done.rbegin(); move != done.rend() && os::rename(move->to, move->from); ++move)
      sync_directories();
  } catch (const std::exception&) {  // the first failure is the one to report
  }
}

}  // namespace lmprep
