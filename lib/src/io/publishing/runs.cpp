#include "io/publishing/runs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <optional>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "base/strings.hpp"
#include "io/byte_stream.hpp"
#include "io/path.hpp"
#include "io/publishing/folder_swap.hpp"
#include "io/publishing/renames.hpp"
#include "io/staging.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kJournalPrefix = "renames@";

/// How the names of this host's runs begin.
std::string this_host() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  std::string host = name.data();
  std::ranges::replace_if(
      host, [](char c) { return c == '/' || c == '@'; }, '_');
  return host + "@";
}

bool is_of_this_host(const RunPlace& run) { return run.name.starts_with(this_host()); }

/// The other runs that have a folder, or a journal.
std::vector<RunPlace> runs_among(const std::vector<std::string>& hidden_names, std::string_view prefix,
                                 const RunPlace& own) {
  std::vector<RunPlace> runs;
  for (const std::string& name : hidden_names) {
    if (!name.starts_with(prefix)) continue;
    RunPlace run{own.destination, name.substr(prefix.size())};
    if (run.name != own.name) runs.push_back(std::move(run));
  }
  return runs;
}

bool has_hidden_file(const std::string& destination, std::string_view prefix) {
  const std::string hidden = join_path(destination, kHiddenFolder);
  if (!os::is_directory(hidden)) return false;
  return std::ranges::any_of(os::list(hidden),
                             [&](const std::string& name) { return name.starts_with(prefix); });
}

// A lock is surer than a process id, which is reused and means nothing in another container.
bool shows_life(const RunPlace& run) {
  try {
    const os::Lock lock = os::File::open_for_locking(run.alive_file()).try_lock();
    if (lock != os::Lock::unsupported) return lock == os::Lock::busy;
    if (!is_of_this_host(run)) return false;
    const auto process = parse_decimal<pid_t>(split_at(run.name, '@')[1]);
    return !process || ::kill(*process, 0) == 0 || errno != ESRCH;
  } catch (const Error&) {  // another user's
    return true;
  }
}

/// A file system's locks may not reach other hosts. A run that still publishes there changes its folder with
/// each rename.
void wait_until_quiet(const std::string& folder, const std::stop_token& stop) {
  constexpr int kQuietTenths = 20;
  std::int64_t last_change = 0;
  for (int quiet = 0; quiet < kQuietTenths; ++quiet) {
    throw_if_stopped(stop);
    os::refresh(folder);
    const std::optional<os::Status> found = os::status(folder);
    if (!found) return;
    if (std::exchange(last_change, found->modified_ns) != found->modified_ns) quiet = 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

// The renames are taken back rather than completed, so that the killed command finds what it first found.
void recover_run(const RunPlace& run, OtherRuns& others, const std::stop_token& stop) {
  if (os::exists(run.folder()) && shows_life(run)) return;
  if (!is_of_this_host(run)) wait_until_quiet(run.folder(), stop);

  const std::string journal = run.journal();
  const std::int64_t begun_ns = os::File::open(journal).status().modified_ns;
  const std::optional<Renames> renames = Renames::from_journal(read_file(journal));
  const FolderSwap swap(run.destination, run.name);
  const std::string root = swap.is_hidden() ? swap.hidden_path() : run.destination;
  const bool is_current = renames && !renames->are_outdated(root, begun_ns);
  const bool is_complete = is_current && renames->are_all_made(root);
  if (is_complete) renames->sync_directories(root);  // before the old files go
  if (is_current && !is_complete) renames->undo(root, /*sync=*/true);
  swap.reveal(/*sync=*/true);

  if (is_complete) {
    for (const Rename& rename : renames->all()) {
      if (rename.moves_in())
        others.unreported[join_path(rename.directory, rename.name)] = {journal, rename.digest};
    }
  } else if (!os::try_remove(journal) && os::exists(journal)) {
    // Without the staged files, it would look complete.
    throw Error(ErrorKind::io, "cannot remove the journal of a killed run", journal);
  }
  remove_tree(run.folder());
}

}  // namespace

RunPlace RunPlace::make(const std::string& destination) {
  std::random_device random;
  return {destination, fmt::format("{}{}@{:08x}{:08x}", this_host(), ::getpid(), random(), random())};
}

std::string RunPlace::folder() const {
  return join_path(join_path(destination, kHiddenFolder), kStagingFolderPrefix) + name;
}

std::string RunPlace::alive_file() const { return join_path(folder(), "alive"); }

std::string RunPlace::journal() const {
  return join_path(join_path(destination, kHiddenFolder), kJournalPrefix) + name;
}

OtherRuns clean_up_after_others(const RunPlace& own, const std::stop_token& stop) {
  const std::vector<std::string> names = os::list(join_path(own.destination, kHiddenFolder));
  OtherRuns others;
  for (const RunPlace& run : runs_among(names, kJournalPrefix, own)) {
    try {
      recover_run(run, others, stop);
    } catch (const Error&) {
      // A run that has succeeded removes its journal without the lock.
      if (os::exists(run.journal())) throw;
    }
  }
  for (const RunPlace& run : runs_among(names, kStagingFolderPrefix, own)) {
    if (is_of_this_host(run) && !shows_life(run) && !os::exists(run.journal())) remove_tree(run.folder());
    others.have_folders = others.have_folders || os::exists(run.folder());
  }
  return others;
}

bool may_need_clean_up(const std::string& destination) {
  return has_journal(destination) ||
         has_hidden_file(destination, std::string(kStagingFolderPrefix) + this_host());
}

bool has_journal(const std::string& destination) { return has_hidden_file(destination, kJournalPrefix); }

}  // namespace lmprep
