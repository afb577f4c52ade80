#include "io/find/on_disk.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "base/stop.hpp"
#include "io/find/file_kinds.hpp"

namespace lmprep {
namespace {

/// One search. It enters only the folders in which the glob may go on.
///
/// With `**`, links can lead in circles, and to files that are found anyway. So links wait until all that
/// can be reached without them is known. Then no folder is entered twice in one state of the glob, and no
/// file is taken again. A file thus keeps its own name, and with it its place in the order.
class DiskSearch {
 public:
  DiskSearch(const Glob& glob, const Warn& doubt, const std::stop_token& stop)
      : glob_(glob), doubt_(doubt), stop_(stop) {}

  std::vector<InputFile> run(const std::string& folder) && {
    search_folder(folder, glob_.start());
    behind_link_ = true;
    for (; !links_.empty(); links_.pop_front()) visit(links_.front());
    std::ranges::sort(files_, {}, &InputFile::name);
    return std::move(files_);
  }

 private:
  using Identity = decltype(os::Status::identity);

  struct Place {
    std::string path;
    os::Status status;
    Glob::State state;
  };

  void search_folder(const std::string& folder, const Glob::State& state) {
    std::vector<std::string> listed;
    if (glob_.needs_listing(state)) listed = os::list(folder.empty() ? "." : folder);
    std::set<std::string> names(listed.begin(), listed.end());
    for (std::string& name : glob_.literal_names(state)) names.insert(std::move(name));
    for (const std::string& name : names) {
      throw_if_stopped(stop_);
      Glob::State next = glob_.after(state, name);
      if (next.empty()) continue;
      const std::string path = folder + name;
      const os::Entry entry = os::look_at(path.empty() ? "/" : path);
      const bool is_listed = std::ranges::binary_search(listed, name);
      if (!entry.status) {
        const bool is_known = is_listed || entry.is_link;
        report(is_known ? path : folder, entry.obstacle, is_known && glob_.matches(next));
      } else if (entry.is_link && is_listed && glob_.is_recursive()) {
        links_.push_back({path, *entry.status, std::move(next)});
      } else {
        visit({path, *entry.status, std::move(next)});
      }
    }
  }

  void visit(const Place& place) {
    if (place.status.type == os::FileType::directory) return visit_folder(place);
    if (!glob_.matches(place.state)) return;
    const bool is_new = taken_.insert(place.status.identity).second;
    if (is_new || !behind_link_) files_.push_back({place.path, place.path, place.status});
  }

  void visit_folder(const Place& place) {
    const bool is_new = entered_.emplace(place.status.identity, place.state).second;
    if (!is_new && glob_.is_recursive()) return;
    const std::size_t files_before = files_.size();
    if (glob_.goes_on(place.state)) search_folder(place.path + "/", place.state);
    if (!glob_.matches(place.state) || glob_.ends_in_everything() || files_.size() != files_before) return;
    throw Error(
        ErrorKind::data,
        "the glob matches this directory; narrow it, or end it in /** to read the files of all folders",
        place.path);
  }

  void report(const std::string& path, os::Entry::Obstacle obstacle, bool is_match) const {
    if (obstacle == os::Entry::Obstacle::none) return;
    const bool is_broken = obstacle == os::Entry::Obstacle::broken_link;
    const std::string cause = is_broken ? "the link leads nowhere" : "permission is denied";
    const std::string remedy = is_broken ? "; mend or remove it" : "; get access, or narrow the glob";
    const ErrorKind kind = is_broken ? ErrorKind::not_found : ErrorKind::io;
    if (is_match) throw Error(kind, cause + remedy, path);
    // A link with an extension stands for a file, which the glob would not have taken.
    if (!is_broken || kind_of_file(path).empty())
      throw Error(kind, cause + ", so the glob may miss files behind it" + remedy, path);
    doubt_({cause + ", so any files behind it are not read" + remedy, path});
  }

  const Glob& glob_;
  const Warn& doubt_;
  const std::stop_token& stop_;
  std::vector<InputFile> files_;
  std::deque<Place> links_;
  bool behind_link_ = false;
  std::set<Identity> taken_;
  std::set<std::pair<Identity, Glob::State>> entered_;
};

}  // namespace

std::vector<InputFile> match_on_disk(const std::string& folder, const Glob& glob, const Warn& doubt,
                                     const std::stop_token& stop) {
  return DiskSearch(glob, doubt, stop).run(folder);
}

}  // namespace lmprep
