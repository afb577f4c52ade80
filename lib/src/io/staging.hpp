#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "io/publishing/runs.hpp"

namespace lmprep {

class Renames;
struct Rename;

/// The folder in a destination that holds manifests, the lock and runs' staged files.
inline constexpr std::string_view kHiddenFolder = ".lmprep";

/// Removes a file, or a folder with all in it, as far as it can.
void remove_tree(const std::string& path) noexcept;

/// A run's private folder in a destination, and the way from there into the destination.
///
/// Files are written here in full, and then renamed into place under the destination's lock, in the waves of
/// io/publishing/renames.hpp. Old files are only moved aside, so the renames can be walked back, and a
/// trainer that has them mapped keeps its bytes. Whatever is not published goes when this does, or after a
/// kill, when the next run on this host begins.
///
/// Names are relative to the destination, except for those that name_of() makes absolute.
class Staging {
 public:
  /// What a file is to a reader, which decides when it appears.
  enum class Role {
    scratch,  ///< Never published.
    content,  ///< Means nothing without a marker: a `.bin`, a dictionary, a manifest.
    marker,   ///< Says that a dataset is there: an `.idx`.
  };

  /// Creates the destination if need be, takes back what killed runs have half published in it, and removes
  /// what dead runs of this host left.
  Staging(std::string destination, bool sync, std::stop_token stop);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Only repairs the destination, if it needs that. For a run that may read from it before it stages
  /// anything.
  static void recover(const std::string& destination, std::stop_token stop);
  /// The same for a job that is known to be complete, so that no killed run of it is remembered either.
  static void sweep(const std::string& destination, std::stop_token stop);

  const std::string& destination() const { return destination_; }
  /// The name of a file in any folder. Only adopt() can stage one that lies outside the destination.
  std::string name_of(const std::string& path) const;
  std::string path_of(const std::string& name) const;

  /// The caller closes the file. Not thread-safe.
  OutputFile& create(const std::string& name, Role role);
  /// The same for a small file, which is written and closed.
  void create_with(std::string_view name, Role role, std::string_view content);
  /// Stages the file `source`, and returns its staged path. One of this run's scratch files just changes its
  /// name and role. Any other is left as it is, and linked or else copied.
  std::string adopt(const std::string& name, Role role, const std::string& source, Digest digest,
                    const ParallelFor& parallel_for);
  /// Removes the destination's file or folder of this name when the others are published.
  void retire(const std::string& name, Role role);
  /// Of the files to be published in the destination, by name. They must all be closed.
  std::map<std::string, Digest> digests() const;
  /// Leaves the destination's file of this name as it is after all.
  void withdraw(const std::string& name);
  void withdraw_all();
  /// A temporary file without a name. Thread-safe.
  os::File create_temporary();

  /// Whether the file is from a run that was killed after its last rename, and so never said that it had
  /// succeeded. Under the lock of publishing, this run must also have staged the very same bytes.
  bool may_repeat(const std::string& name) const;

  /// Runs `body` while no other run publishes, where the file system has locks.
  void with_lock(const std::function<void()>& body) const;
  /// Under the destination's lock, runs `check`, which may throw, retire or withdraw files, and then moves
  /// the files in. On failure the old files are put back. This is for files that can be made again at any
  /// time.
  void publish(const std::function<void()>& check);
  /// The same for a job's results, with three more promises. If the run is killed, the next one puts the old
  /// files back. If anything is replaced or removed, the new files are on the disk first. And a destination
  /// that holds nothing else shows no part of a set of several markers, where it can be swapped.
  void publish_results(const std::function<void()>& check);

 private:
  struct Entry {
    Entry(std::string name, Role role, const std::string& path, const std::string& shown, bool sync)
        : name(std::move(name)), role(role), file(path, shown, sync), is_synced(sync) {}
    Digest digest() const { return adopted.value_or(file.digest()); }

    std::string name;
    Role role;
    OutputFile file;
    bool is_synced;
    std::optional<Digest> adopted;
  };

  os::File lock_destination() const;
  void refuse_directory(const std::string& name) const;
  std::string next_path();

  Renames list_renames();
  void add_renames(const std::string& directory, std::vector<Rename>& renames);
  bool replaces_anything() const;
  void sync_files();
  bool should_hide(const Renames& renames) const;
  void write_journal(const Renames& renames) const;
  void make_or_undo(const Renames& renames, bool hides);

  std::string destination_;
  std::string hidden_;
  bool sync_;
  std::stop_token stop_;
  RunPlace run_;
  std::string folder_;
  std::optional<os::File> alive_;
  std::deque<Entry> entries_;
  /// By name, for the files to be published.
  std::map<std::string, const Entry*> published_;
  std::map<std::string, Role> retired_;
  /// For names outside the destination, by their directory.
  std::map<std::string, std::unique_ptr<Staging>> elsewhere_;
  std::atomic<std::size_t> files_made_ = 0;

  OtherRuns others_;
  bool is_publishing_ = false;
  /// They go last of all, when nothing can keep the run from succeeding.
  std::vector<std::string> finished_journals_;
  /// Set while the folder may hold the only copy of an old file.
  bool keeps_folder_ = false;
};

}  // namespace lmprep
