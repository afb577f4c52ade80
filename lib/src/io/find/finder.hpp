// From what a user typed to files.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/require.hpp"
#include "io/find/in_archive.hpp"
#include "io/input.hpp"

namespace lmprep {

/// Resolves the inputs of one run. It lists each archive once, and gives out each pipe once.
class InputFinder {
 public:
  /// `warn` hears of a dangling link that a glob passes by, and that is named as a file. Without it, that is
  /// an error, as is any other place that might hide files.
  explicit InputFinder(std::stop_token stop, Warn warn = {})
      : stop_(std::move(stop)), warn_(std::move(warn)) {}

  /// `prefix` names a file, "-", a member as `ARCHIVE/MEMBER`, or many of these by a glob or a folder. With a
  /// `language`, the name is `prefix.language`, perhaps with a codec's suffix, or else `prefix` is a folder
  /// of such files. Throws if there is none.
  Input find(const std::string& prefix, const std::string& language = "");
  /// For a dictionary, which cannot be many files.
  InputFile find_one(const std::string& path);
  /// Whatever comes first under this very name, glob or folder. It refuses no mixture.
  std::optional<InputFile> first_match(const std::string& path);
  bool exists(const std::string& prefix, const std::string& language = "");

 private:
  using Endings = std::vector<std::string>;

  std::vector<InputFile> search(const std::string& prefix, const std::string& language);
  std::optional<InputFile> file_named(const std::string& path);
  bool is_folder(const std::string& path);
  std::vector<InputFile> whole_folder(const std::string& folder);
  std::vector<InputFile> below(const std::string& folder, const Endings& endings);
  std::vector<InputFile> matching(const std::string& pattern, const Endings& endings);
  std::optional<PathInArchive> enter_archive(const std::string& path);
  void doubt(const Message& message);
  [[noreturn]] void fail_missing(const std::string& prefix, const std::string& language);

  std::stop_token stop_;
  Warn warn_;
  std::set<std::string> doubted_;
  std::map<std::string, std::shared_ptr<Archive>> archives_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> pipes_;
};

}  // namespace lmprep
