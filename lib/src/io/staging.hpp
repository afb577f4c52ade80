#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "io/output_file.hpp"

namespace lmprep {

/// The folder in a destination that holds manifests, the lock and runs' staged files.
inline constexpr std::string_view kHiddenFolder = ".lmprep";

/// Removes a file, or a folder with all in it, as far as it can.
void remove_tree(const std::string& path) noexcept;

/// A run's private folder in a destination, and the way from there into the destination.
///
/// Files are written here in full, and then renamed into place under the destination's lock, in four waves:
/// old markers out, old content out, new content in, new markers in. A reader looks for the marker first, so
/// at each instant it finds the old dataset whole, none, or the new one whole. Old files are only moved
/// aside, so a failure can walk the renames back, and a trainer that has them mapped keeps its bytes.
/// Whatever is not published goes when this does, or after a kill, when the next run on this host begins.
class Staging {
 public:
  /// What a file is to a reader, which decides when it appears.
  enum class Role {
    scratch,  ///< Never published.
    content,  ///< Means nothing without a marker: a `.bin`, a dictionary, a manifest.
    marker,   ///< Says that a dataset is there: an `.idx`.
  };

  /// Creates the destination if need be, and removes what dead runs of this host left in it.
  Staging(std::string destination, bool sync, std::stop_token stop);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// For a run that has nothing to stage: only removes what dead runs of this host left.
  static void sweep(const std::string& destination, std::stop_token stop);

  const std::string& destination() const { return destination_; }

  /// `name` is relative to the destination. The caller closes the file. Not thread-safe.
  OutputFile& create(const std::string& name, Role role);
  /// The same for a small file, which is written and closed.
  void create_with(std::string_view name, Role role, std::string_view content);
  /// Stages the file `source`, and returns its staged path. One of this run's scratch files just changes its
  /// name and role. Any other is left as it is, and linked or else copied.
  std::string adopt(const std::string& name, Role role, const std::string& source, Digest digest,
                    const ParallelFor& parallel_for);
  /// Removes the destination's file of this name when the others are published.
  void retire(const std::string& name, Role role);
  /// Of the files to be published, by name. They must all be closed.
  std::map<std::string, Digest> digests() const;
  /// Leaves the destination's file of this name as it is after all.
  void withdraw(const std::string& name);
  void withdraw_all();
  /// A temporary file without a name. Thread-safe.
  os::File create_temporary();

  /// Runs `body` while no other run publishes, where the file system has locks.
  void with_lock(const std::function<void()>& body) const;
  /// Under the destination's lock, runs `check`, which may throw or withdraw files, and then moves
  /// the files in. Old markers go first and new ones come last, so no instant shows a mixed dataset.
  /// On failure the old files are put back.
  void publish(const std::function<void()>& check);

 private:
  struct Entry {
    Entry(std::string name, Role role, const std::string& path, const std::string& shown, bool sync)
        : name(std::move(name)), role(role), file(path, shown, sync) {}
    std::string name;
    Role role;
    OutputFile file;
    std::optional<Digest> adopted;
    bool retired = false;
  };
  struct Move {
    std::string from;
    std::string to;
  };

  os::File lock_destination() const;
  void refuse_directory(const std::string& name) const;
  void move_all(Role role, bool inwards, std::vector<Move>& done) const;
  void sync_directories() const;
  void undo(const std::vector<Move>& done) const noexcept;
  std::string next_path();

  std::string destination_;
  std::string hidden_;
  bool sync_;
  std::stop_token stop_;
  std::string folder_;
  std::optional<os::File> alive_;
  std::deque<Entry> entries_;
  std::atomic<std::size_t> files_made_ = 0;
};

}  // namespace lmprep
