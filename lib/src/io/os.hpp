// The one seam to the file system. Every call is checked, throws an Error that names the file, and
// first asks the interceptor, through which tests make the Nth call fail or kill the process there.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep::os {

enum class Call {
  open,
  read,
  write,
  reserve,
  sync,
  close,
  lock,
  rename,
  remove,
  make_directory,
  list,
  status
};

/// Returns the errno that the call shall fail with, or 0 to let it happen.
using Interceptor = int (*)(Call call, const std::string& path);
void set_interceptor(Interceptor interceptor);

enum class FileType { regular, directory, pipe, device };

struct Status {
  FileType type;
  std::uint64_t size;
  std::int64_t modified_ns;
  std::pair<std::uint64_t, std::uint64_t> identity;  ///< Device and inode.
};

enum class Lock { taken, busy, unsupported };

/// An open file. The calls that take an offset may run on several threads at once.
class File {
 public:
  static File open(const std::string& path);
  /// Messages call the file `name`.
  static File open(const std::string& path, std::string name);
  static File standard_input();
  /// Fails if `path` exists. Messages call the file `name`.
  static File create(const std::string& path, std::string name);
  /// For a file that several processes fill. Creates it if need be.
  static File open_shared(const std::string& path);
  /// Creates the file if need be.
  static File open_for_locking(const std::string& path);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }
  Status status() const;

  /// Fills `out`, or throws because the file has shrunk.
  void read_at(std::uint64_t offset, std::span<char> out) const;
  /// Waits for some bytes, or for a stop. Returns 0 at the end.
  std::size_t read_some(std::span<char> out, const std::stop_token& stop);
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  /// Claims disk space ahead. False if the file system cannot.
  bool reserve(std::uint64_t offset, std::uint64_t bytes) const;
  /// Makes a network file system send what was written, and report how that went.
  void flush() const;
  void sync() const;
  /// Tries for an exclusive lock, which lasts until the file is closed.
  Lock try_lock() const;
  /// A written file must be closed by this call: network file systems report a full quota here.
  void close();

 private:
  File(const std::string& path, int flags, std::string name, std::string_view action);
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_ = -1;
  std::string name_;
};

/// All of a file in memory, read-only. It stays valid when the file is closed, removed or replaced.
class Mapping {
 public:
  explicit Mapping(const File& file);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_ = "";  // NOLINT(readability-redundant-string-init): never a null pointer
};

/// Follows links. Nothing if there is no such file.
std::optional<Status> status(const std::string& path);
inline bool exists(const std::string& path) { return status(path).has_value(); }
inline bool is_directory(const std::string& path) {
  const auto found = status(path);
  return found && found->type == FileType::directory;
}

/// What a search meets under a name.
struct Entry {
  enum class Obstacle { none, broken_link, forbidden };

  std::optional<Status> status = {};  ///< Of what it leads to. Nothing if that is absent or out of reach.
  bool is_link = false;
  Obstacle obstacle = Obstacle::none;
};
Entry look_at(const std::string& path);

/// The names in a directory, in byte order.
std::vector<std::string> list(const std::string& directory);
/// NFS remembers for a while that a name was absent. Opening its directory makes it ask again.
void refresh(const std::string& directory);
void make_directories(const std::string& path);
/// Returns false if there is no `from`.
bool rename(const std::string& from, const std::string& to);
/// Gives the file `from` a second name, if the file system can.
bool try_link(const std::string& from, const std::string& to) noexcept;
/// Makes a symbolic link at `path`, if it can.
bool try_symlink(const std::string& target, const std::string& path) noexcept;
/// Swaps two names in one step, if the file system can.
bool try_exchange(const std::string& from, const std::string& to) noexcept;
/// Removes a file or an empty directory, if it can.
bool try_remove(const std::string& path) noexcept;

}  // namespace lmprep::os
