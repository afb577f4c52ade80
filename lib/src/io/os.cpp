#include "io/os.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "io/path.hpp"

namespace lmprep::os {
namespace {

std::atomic<Interceptor> current_interceptor = nullptr;

/// Makes a system call that returns -1 and sets errno on failure.
template <class SystemCall>
auto attempt(Call call, const std::string& path, SystemCall system_call) -> decltype(system_call()) {
  if (path.find('\0') != std::string::npos) {
    errno = ENOENT;
    return -1;
  }
  const Interceptor interceptor = current_interceptor.load(std::memory_order_relaxed);
  for (;;) {
    const int injected = interceptor != nullptr ? interceptor(call, path) : 0;
    if (injected != 0) errno = injected;
    const auto result = injected != 0 ? -1 : system_call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

std::string_view remedy_for(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT:
      return "; free some space or choose another destination";
    case EFBIG:
      return "; raise the limit on file size (ulimit -f)";
    case EMFILE:
      return "; raise the limit on open files (ulimit -n) or lower --workers";
    default:
      return "";
  }
}

[[noreturn]] void fail(std::string_view action, const std::string& path) {
  const int code = errno;
  const std::string cause = std::generic_category().message(code);
  throw Error(code == ENOENT ? ErrorKind::not_found : ErrorKind::io,
              fmt::format("cannot {}: {}{}", action, cause, remedy_for(code)), path);
}

Status to_status(const struct stat& raw) {
  FileType type = FileType::device;
  if (S_ISREG(raw.st_mode)) type = FileType::regular;
  if (S_ISDIR(raw.st_mode)) type = FileType::directory;
  if (S_ISFIFO(raw.st_mode) || S_ISSOCK(raw.st_mode)) type = FileType::pipe;
  // Unsigned, because a date past the year 2262 overflows.
  const auto modified = static_cast<std::uint64_t>(raw.st_mtim.tv_sec) * 1'000'000'000 +
                        static_cast<std::uint64_t>(raw.st_mtim.tv_nsec);
  return {type,
          static_cast<std::uint64_t>(raw.st_size),
          static_cast<std::int64_t>(modified),
          {raw.st_dev, raw.st_ino}};
}

// A pipe of 1 MiB drains several times as fast as the usual 64 KiB. Other files refuse the call.
void enlarge_pipe(int descriptor) { ::fcntl(descriptor, F_SETPIPE_SZ, static_cast<int>(kMiB)); }

}  // namespace

void set_interceptor(Interceptor interceptor) { current_interceptor = interceptor; }

File::File(const std::string& path, int flags, std::string name, std::string_view action)
    : descriptor_(attempt(Call::open, path, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); })),
      name_(std::move(name)) {
  if (descriptor_ < 0) fail(action, name_);
}

File File::open(const std::string& path) { return open(path, path); }

File File::open(const std::string& path, std::string name) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer, deaf to a stop.
  File file(path, O_RDONLY | O_NONBLOCK, std::move(name), "open");
  enlarge_pipe(file.descriptor_);
  return file;
}

File File::standard_input() {
  const std::string name = "<stdin>";
  const int descriptor = attempt(Call::open, name, [] { return ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0); });
  if (descriptor < 0) fail("read", name);
  enlarge_pipe(descriptor);
  return {descriptor, name};
}

File File::create(const std::string& path, std::string name) {
  return {path, O_RDWR | O_CREAT | O_EXCL, std::move(name), "create"};
}

File File::open_shared(const std::string& path) { return {path, O_RDWR | O_CREAT, path, "create"}; }

File File::open_for_locking(const std::string& path) {
  File file(path, O_RDWR | O_CREAT, path, "open");
  ::fchmod(file.descriptor_, 0666);  // NFS locks need write access, and colleagues share destinations
  return file;
}

File::File(File&& other) noexcept { *this = std::move(other); }

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Status File::status() const {
  struct stat raw {};
  if (attempt(Call::status, name_, [&] { return ::fstat(descriptor_, &raw); }) < 0) fail("examine", name_);
  return to_status(raw);
}

void File::read_at(std::uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t got = attempt(Call::read, name_, [&] {
      return ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    });
    if (got < 0) fail("read", name_);
    if (got == 0)
      throw Error(ErrorKind::data, "the file changed size while it was read; run again once it is complete",
                  name_);
    offset += static_cast<std::uint64_t>(got);
    out = out.subspan(static_cast<std::size_t>(got));
  }
}

std::size_t File::read_some(std::span<char> out, const std::stop_token& stop) {
  constexpr int kPatienceMs = 50;
  for (;;) {
    throw_if_stopped(stop);
    pollfd watched{descriptor_, POLLIN, 0};
    const int ready = ::poll(&watched, 1, kPatienceMs);
    if (ready < 0 && errno != EINTR) fail("read", name_);
    if (ready <= 0) continue;
    const ssize_t got =
        attempt(Call::read, name_, [&] { return ::read(descriptor_, out.data(), out.size()); });
    if (got >= 0) return static_cast<std::size_t>(got);
    if (errno != EAGAIN) fail("read", name_);
  }
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = attempt(Call::write, name_, [&] {
      return ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    if (put == 0) errno = ENOSPC;
    if (put <= 0) fail("write", name_);
    offset += static_cast<std::uint64_t>(put);
    bytes.remove_prefix(static_cast<std::size_t>(put));
  }
}

bool File::reserve(std::uint64_t offset, std::uint64_t bytes) const {
  const int result = attempt(Call::reserve, name_, [&] {
    return ::fallocate(descriptor_, 0, static_cast<off_t>(offset), static_cast<off_t>(bytes));
  });
  if (result < 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) fail("write", name_);
  return result == 0;
}

// Every close() does that, also of a copy of the descriptor, and a local disk is not waited for.
void File::flush() const {
  File copy(::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0), name_);
  if (copy.descriptor_ < 0) fail("finish writing", name_);
  copy.close();
}

void File::sync() const {
  // Some file systems cannot sync a directory, and say EINVAL.
  if (attempt(Call::sync, name_, [&] { return ::fsync(descriptor_); }) < 0 && errno != EINVAL)
    fail("sync", name_);
}

Lock File::try_lock() const {
  if (attempt(Call::lock, name_, [&] { return ::flock(descriptor_, LOCK_EX | LOCK_NB); }) == 0)
    return Lock::taken;
  if (errno == EWOULDBLOCK) return Lock::busy;
  constexpr int kKernelsNotSupported = 524;  // has no name in libc, but Cray's DVS returns it
  if (errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP || errno == kKernelsNotSupported)
    return Lock::unsupported;
  fail("lock", name_);
}

void File::close() {
  // Linux frees the descriptor whatever close() returns, so it must not be tried again.
  const int result = attempt(Call::close, name_, [&] { return ::close(std::exchange(descriptor_, -1)); });
  if (result < 0) fail("finish writing", name_);
}

Mapping::Mapping(const File& file) {
  const Status status = file.status();
  if (status.type != FileType::regular) throw Error(ErrorKind::data, "not a regular file", file.name());
  if (status.size == 0) return;  // which the kernel refuses to map
  void* address = nullptr;
  const int result = attempt(Call::read, file.name(), [&] {
    address = ::mmap(nullptr, status.size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
    return address == MAP_FAILED ? -1 : 0;  // NOLINT(performance-no-int-to-ptr)
  });
  if (result < 0) fail("map", file.name());
  bytes_ = {static_cast<const char*>(address), status.size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

std::optional<Status> status(const std::string& path) {
  struct stat raw {};
  if (attempt(Call::status, path, [&] { return ::stat(path.c_str(), &raw); }) == 0) return to_status(raw);
  if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG) return std::nullopt;
  fail("examine", path);
}

Entry look_at(const std::string& path) {
  struct stat raw {};
  int result = attempt(Call::status, path, [&] { return ::lstat(path.c_str(), &raw); });
  const bool is_link = result == 0 && S_ISLNK(raw.st_mode);
  if (is_link) result = attempt(Call::status, path, [&] { return ::stat(path.c_str(), &raw); });
  if (result == 0) return {to_status(raw), is_link};
  if (errno == EACCES) return {std::nullopt, is_link, Entry::Obstacle::forbidden};
  if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG && errno != ELOOP) fail("examine", path);
  return {std::nullopt, is_link, is_link ? Entry::Obstacle::broken_link : Entry::Obstacle::none};
}

std::vector<std::string> list(const std::string& directory) {
  std::unique_ptr<DIR, int (*)(DIR*)> stream(nullptr, ::closedir);
  const auto open = [&] {
    stream.reset(::opendir(directory.c_str()));
    return stream ? 0 : -1;
  };
  if (attempt(Call::list, directory, open) < 0) fail("list", directory);
  std::vector<std::string> names;
  for (;;) {
    errno = 0;  // only this tells a failure from the end
    const dirent* entry = ::readdir(stream.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) fail("list", directory);
  std::ranges::sort(names);
  return names;
}

void refresh(const std::string& directory) {
  if (DIR* stream = ::opendir(directory.c_str())) ::closedir(stream);
}

void make_directories(const std::string& path) {
  if (const auto found = status(path)) {
    if (found->type == FileType::directory) return;
    errno = ENOTDIR;
  } else {
    if (const std::string parent = directory_of(path); parent != path) make_directories(parent);
    const int result = attempt(Call::make_directory, path, [&] { return ::mkdir(path.c_str(), 0777); });
    if (result == 0 || errno == EEXIST) return;
  }
  fail("create the directory", path);
}

bool rename(const std::string& from, const std::string& to) {
  if (attempt(Call::rename, to, [&] { return ::rename(from.c_str(), to.c_str()); }) == 0) return true;
  if (errno == ENOENT) return false;
  fail(fmt::format("rename {} to it", from), to);
}

bool try_link(const std::string& from, const std::string& to) noexcept {
  return attempt(Call::rename, to, [&] { return ::link(from.c_str(), to.c_str()); }) == 0;
}

bool try_symlink(const std::string& target, const std::string& path) noexcept {
  return attempt(Call::rename, path, [&] { return ::symlink(target.c_str(), path.c_str()); }) == 0;
}

// Older C libraries have neither renameat2() nor its flags.
bool try_exchange(const std::string& from, const std::string& to) noexcept {
  constexpr unsigned kExchange = 2;
  return attempt(Call::rename, to, [&] {
           return ::syscall(SYS_renameat2, AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), kExchange);
         }) == 0;
}

bool try_remove(const std::string& path) noexcept {
  return attempt(Call::remove, path, [&] { return std::remove(path.c_str()); }) == 0;
}

}  // namespace lmprep::os
