#pragma once

#include <string>

namespace lmprep {

/// Takes a destination out of sight while its files are renamed.
///
/// No system call renames several files at once, so a kill between two renames would leave a trainer's glob
/// some of the shards. One call can exchange two folders, though. So the destination trades places with an
/// empty stand-in beside it, and trades back when it is complete. It stays the same folder, with its owner,
/// rights and striping. The stand-in holds only a link to the real `.lmprep`, through which the next run
/// finds the lock and the journal.
///
/// The object holds no state of its own, so that run can make another for the one that was killed. The caller
/// holds the destination's lock.
class FolderSwap {
 public:
  /// `run` tells the stand-in from those of other runs.
  FolderSwap(const std::string& destination, const std::string& run);

  /// False, with nothing changed, if the file system cannot exchange folders (NFS, Lustre), the destination
  /// is a mount point or holds the working directory, or its parent cannot be written.
  bool try_hide(bool sync) const;
  bool is_hidden() const;
  /// Where the destination lies while it is hidden, and else the stand-in.
  const std::string& hidden_path() const { return spare_; }
  /// Puts the destination back if it is hidden, and removes the stand-in if there is one.
  void reveal(bool sync) const;

 private:
  void remove_stand_in() const;

  std::string shown_;
  std::string spare_;
};

}  // namespace lmprep
