// The renames that publish a run's files, and the record by which a later run takes them back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/digest.hpp"

namespace lmprep {

/// Moves one file between its published name and a staging folder of the same directory.
struct Rename {
  /// In running order. A reader looks for the marker first, so at each instant it finds the old dataset
  /// whole, none, or the new one whole.
  enum class Wave { markers_out, content_out, content_in, markers_in };

  Wave wave = Wave::markers_out;
  /// Empty for the destination, and else absolute. The two names are relative to it.
  std::string directory;
  std::string name;
  std::string staged;
  /// Of the file that moves, as it was when the renames were listed.
  std::int64_t modified_ns = 0;
  /// Of a file that moves in.
  Digest digest = {};

  bool moves_in() const { return wave >= Wave::content_in; }
};

/// A list of renames, in the order of their waves.
///
/// How far they have come shows in the file system alone: a rename is made if its source is gone. So their
/// journal is written once, before the first of them, and needs no update that a kill could miss. Going back
/// passes through the same states as going forward, and may itself be interrupted and repeated.
///
/// `root` is always the path at which the destination can be reached at the time.
class Renames {
 public:
  explicit Renames(std::vector<Rename> all) : all_(std::move(all)) {}

  /// Nothing if the journal is cut short, or names a file that no run could have published.
  static std::optional<Renames> from_journal(std::string_view journal);
  std::string journal() const;

  const std::vector<Rename>& all() const { return all_; }
  /// With `sync`, each wave is on the disk before the next begins.
  void make(const std::string& root, bool sync) const;
  void undo(const std::string& root, bool sync) const;
  bool are_all_made(const std::string& root) const;
  /// Whether someone has written a file of one of these names after that time. The files that move are known
  /// by their own times, which another machine's clock may have put in the future.
  bool are_outdated(const std::string& root, std::int64_t since_ns) const;
  void sync_directories(const std::string& root) const;

 private:
  std::vector<Rename> all_;
};

}  // namespace lmprep
