// From what a user typed to files, and from a file to its bytes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/archive.hpp"
#include "io/byte_stream.hpp"

namespace lmprep {

/// The lines of a file that one shard reads.
struct Portion {
  /// Those that start in this range of stored bytes. Only a plain file can be divided so.
  std::uint64_t begin = 0;
  std::uint64_t end = UINT64_MAX;
  /// Of these, a run.
  std::uint64_t skipped_lines = 0;
  std::uint64_t most_lines = UINT64_MAX;

  bool divides() const { return end != UINT64_MAX; }
  bool selects_lines() const { return skipped_lines != 0 || most_lines != UINT64_MAX; }
};

/// A file, a pipe or an archive's member. It is not open, so that there can be thousands.
struct InputFile {
  std::string name;  ///< For messages.
  std::string path;  ///< The archive's, for a member. "-" is standard input.
  os::Status status;
  std::shared_ptr<Archive> archive = nullptr;
  const Archive::Member* member = nullptr;
  /// Whether a codec's suffix on the name promises that codec.
  bool trust_suffix = true;
  Portion portion = {};

  bool can_reopen() const { return status.type == os::FileType::regular; }
  /// 0 if unknown.
  std::uint64_t stored_size() const {
    if (portion.divides()) return portion.end - portion.begin;
    return member != nullptr ? member->size : (can_reopen() ? status.size : 0);
  }
};

/// The files that make up one text, in order.
struct Input {
  std::string name;
  std::vector<InputFile> files;
  /// One shard of a text, which may well be empty.
  bool partial = false;

  std::uint64_t stored_size() const;
};

/// Resolves the inputs of one run. It lists each archive once, and gives out each pipe once.
class InputFinder {
 public:
  explicit InputFinder(std::stop_token stop) : stop_(std::move(stop)) {}

  /// `prefix` names a file, "-", a member as `ARCHIVE/MEMBER`, or many of these by a glob. With a
  /// `language`, the name is `prefix.language`, perhaps with a codec's suffix. Throws if there is none.
  Input find(const std::string& prefix, const std::string& language = "");
  /// For a dictionary, which cannot be many files.
  InputFile find_one(const std::string& path);
  bool exists(const std::string& prefix, const std::string& language = "");

 private:
  std::vector<InputFile> search(const std::string& prefix, const std::string& language);
  std::vector<InputFile> named(const std::string& path);
  std::vector<InputFile> matching(const std::string& pattern);
  /// The archive that `path` leads into, as a file without a member, and the rest of the path.
  std::optional<std::pair<InputFile, std::string>> enter_archive(const std::string& path);
  [[noreturn]] void fail_missing(const std::string& path);

  std::stop_token stop_;
  std::map<std::string, std::shared_ptr<Archive>> archives_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> pipes_;
};

/// A file's bytes, decompressed.
struct OpenInput {
  BufferedStream stream;
  /// The same bytes, if they can also be read by offset.
  std::optional<FileRange> range;
};

OpenInput open_input(const InputFile& file, const std::stop_token& stop);

}  // namespace lmprep
