#include "io/publishing/folder_swap.hpp"

#include <filesystem>

#include "io/os.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

/// Without links, since it is the folder itself that moves.
std::string real_path_of(const std::string& folder) {
  std::error_code failure;
  std::string path = std::filesystem::canonical(folder, failure);
  if (failure) throw Error(ErrorKind::io, "cannot examine the folder: " + failure.message(), folder);
  return path;
}

bool holds_working_directory(const std::string& folder) {
  std::error_code unknown;
  const std::string working = std::filesystem::current_path(unknown);
  return join_path(working, "").starts_with(join_path(folder, ""));
}

}  // namespace

FolderSwap::FolderSwap(const std::string& destination, const std::string& run)
    : shown_(real_path_of(destination)), spare_(sibling_of(shown_, std::string(kHiddenFolder) + "@" + run)) {
  if (shown_ != spare_) return;
  throw Error(ErrorKind::usage, "a killed run has left this folder hidden; run the command from outside it",
              shown_);
}

bool FolderSwap::try_hide(bool sync) const {
  if (holds_working_directory(shown_)) return false;
  try {
    os::make_directories(spare_);
  } catch (const Error&) {
    return false;
  }
  const std::string real_hidden_folder = join_path("../" + file_name_of(spare_), kHiddenFolder);
  const bool is_linked = os::try_symlink(real_hidden_folder, join_path(spare_, kHiddenFolder));
  if (is_linked && sync) os::File::open(spare_).sync();
  if (!is_linked || !os::try_exchange(spare_, shown_)) {
    remove_stand_in();
    return false;
  }
  if (sync) os::File::open(directory_of(shown_)).sync();
  return true;
}

bool FolderSwap::is_hidden() const {
  const os::Entry entry = os::look_at(join_path(spare_, kHiddenFolder));
  return entry.status && !entry.is_link;
}

void FolderSwap::reveal(bool sync) const {
  if (is_hidden()) {
    if (!os::try_exchange(shown_, spare_)) {
      throw Error(ErrorKind::io, "cannot bring the folder back from " + spare_ + "; run the command again",
                  shown_);
    }
    if (sync) os::File::open(directory_of(shown_)).sync();
  }
  if (os::exists(spare_)) remove_stand_in();
}

// What someone has put into the stand-in was meant for the destination.
void FolderSwap::remove_stand_in() const {
  for (const std::string& name : os::list(spare_)) {
    if (name != kHiddenFolder) os::rename(join_path(spare_, name), join_path(shown_, name));
  }
  os::try_remove(join_path(spare_, kHiddenFolder));
  os::try_remove(spare_);
}

}  // namespace lmprep
