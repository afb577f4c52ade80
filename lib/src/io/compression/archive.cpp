#include "io/compression/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <charconv>
#include <clocale>
#include <exception>
#include <filesystem>
#include <map>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "io/compression/decompress.hpp"

namespace lmprep {
namespace {

using namespace std::string_view_literals;

constexpr la_int64_t kTarBlock = 512;
/// tar pads its end to a whole record, which is 10 KiB unless it was told otherwise.
constexpr la_int64_t kLongestTarPadding = la_int64_t{8} << 20;

/// libarchive converts names to the thread's locale, and loses those that "C" cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() {
    static locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = ::uselocale(utf8);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { ::uselocale(previous_); }

 private:
  locale_t previous_;
};

std::string member_name(const char* stored) {
  std::string_view name = stored != nullptr ? stored : "";
  while (name.starts_with("./") || name.starts_with('/')) name.remove_prefix(name.find('/') + 1);
  return std::string(name);
}

std::string link_target(const std::string& name, archive_entry* entry) {
  const char* target = archive_entry_symlink(entry);
  if (target == nullptr) return "";
  return (std::filesystem::path(name).parent_path() / target).lexically_normal();
}

/// Old formats and volume labels have no magic, but all have a checksum, which counts itself as spaces.
bool is_tar_header(std::string_view head) {
  constexpr std::size_t kChecksumAt = 148;
  constexpr std::size_t kChecksumBytes = 8;
  head = head.substr(0, kTarBlock);
  if (head.size() < kTarBlock || head.find('\0') == std::string_view::npos) return false;
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < head.size(); ++i)
    sum += i >= kChecksumAt && i < kChecksumAt + kChecksumBytes ? ' ' : static_cast<unsigned char>(head[i]);
  std::string_view field = head.substr(kChecksumAt, kChecksumBytes);
  while (field.starts_with(' ')) field.remove_prefix(1);
  std::uint32_t stored = 0;
  std::from_chars(field.data(), field.data() + field.size(), stored, 8);
  return stored == sum;
}

}  // namespace

bool is_archive(std::string_view head) {
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) return true;
  const std::string_view magic = head.substr(std::min<std::size_t>(257, head.size()));
  return magic.starts_with("ustar\0"sv) || magic.starts_with("ustar  \0"sv) || is_tar_header(head);
}

/// Walks the entries once. libarchive gets its bytes from our own files and decoders, so that
/// their checks hold here too.
class Archive::Cursor {
 public:
  Cursor(const std::string& path, const std::stop_token& stop)
      : path_(path), stop_(stop), file_(os::File::open(path)), stream_(stream_range(file_, stop)) {
    if (!handle_) throw std::bad_alloc();
    compressed_ = decompress(stream_, path);
    archive_read_support_format_tar(handle_.get());
    if (!compressed_) {
      // Not the streaming reader, to which a zip file that is cut short just has fewer members.
      archive_read_support_format_zip_seekable(handle_.get());
      archive_read_set_seek_callback(handle_.get(), seek);
      archive_read_set_skip_callback(handle_.get(), skip);
    }
    archive_read_set_read_callback(handle_.get(), read_block);
    archive_read_set_callback_data(handle_.get(), this);
    if (archive_read_open1(handle_.get()) != ARCHIVE_OK) fail(path_);
  }

  /// The number of entries passed so far.
  std::size_t position() const { return position_; }
  std::uint64_t window_bytes() const { return stream_.source().window_bytes(); }

  bool is_zip() const {
    return (archive_format(handle_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
  }

  /// Null after the last.
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    const int code = archive_read_next_header(handle_.get(), &entry);
    if (code == ARCHIVE_EOF) return nullptr;
    if (code != ARCHIVE_OK && code != ARCHIVE_WARN) fail(path_);  // a warning is about a name's charset
    ++position_;
    return entry;
  }

  std::optional<std::uint64_t> plain_offset(archive_entry* entry) const {
    if (compressed_ || is_zip() || archive_entry_sparse_count(entry) != 0) return std::nullopt;
    return archive_filter_bytes(handle_.get(), 0);
  }

  std::size_t read_data(std::span<char> out, const std::string& name) {
    const la_ssize_t got = archive_read_data(handle_.get(), out.data(), out.size());
    if (got < 0) fail(name);
    if (got == 0) file_.check_unchanged();
    return static_cast<std::size_t>(got);
  }

  /// After the last entry. libarchive takes a tar to end at a block of zeros or at a cut between members,
  /// whatever follows. A codec's last checksum is also still to come.
  void check_end() {
    if (is_zip()) return;
    const la_int64_t end = archive_read_header_position(handle_.get());
    while (content_end_ <= end && offset_ - end <= kLongestTarPadding && !take_block().empty()) continue;
    const auto refuse = [&](const char* cause) { throw Error(ErrorKind::data, cause, path_); };
    if (content_end_ > end)
      refuse(
          "data follows the end of the tar archive; it is damaged, or several were joined without 'tar -A'");
    if (offset_ - end < kTarBlock || offset_ - end > kLongestTarPadding)
      refuse("the tar archive is cut short, or zeros stand in for its end; fetch it again");
  }

 private:
  std::string_view take_block() {
    const std::string_view block = stream_.next_block();
    stream_.consume(block.size());
    if (const std::size_t last = block.find_last_not_of('\0'); last != std::string_view::npos)
      content_end_ = std::max(content_end_, offset_ + static_cast<la_int64_t>(last) + 1);
    offset_ += static_cast<la_int64_t>(block.size());
    return block;
  }

  static la_ssize_t read_block(archive* /*handle*/, void* self, const void** data) {
    auto& cursor = *static_cast<Cursor*>(self);
    try {
      const std::string_view block = cursor.take_block();
      *data = block.data();
      return static_cast<la_ssize_t>(block.size());
    } catch (...) {  // must not pass through C
      cursor.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t seek(archive* /*handle*/, void* self, la_int64_t distance, int whence) {
    auto& cursor = *static_cast<Cursor*>(self);
    const auto size = static_cast<la_int64_t>(cursor.file_.size());
    const la_int64_t origin = whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? cursor.offset_ : size);
    cursor.offset_ = origin + std::clamp(distance, -origin, size - origin);
    try {
      const auto offset = static_cast<std::uint64_t>(cursor.offset_);
      cursor.stream_ = stream_range(cursor.file_.part(offset, cursor.file_.size() - offset), cursor.stop_);
      return cursor.offset_;
    } catch (...) {
      cursor.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t skip(archive* handle, void* self, la_int64_t distance) {
    const la_int64_t before = static_cast<Cursor*>(self)->offset_;
    return std::max<la_int64_t>(seek(handle, self, distance, SEEK_CUR) - before, 0);
  }

  [[noreturn]] void fail(const std::string& name) const {
    if (failure_) std::rethrow_exception(failure_);
    const char* reason = archive_error_string(handle_.get());
    std::string_view cause = reason != nullptr ? reason : "damaged";
    if (cause.ends_with('\n')) cause.remove_suffix(1);
    throw Error(ErrorKind::data, fmt::format("not a whole zip or tar archive that can be read ({})", cause),
                name);
  }

  std::string path_;
  std::stop_token stop_;
  FileRange file_;
  BufferedStream stream_;
  bool compressed_ = false;
  la_int64_t offset_ = 0;
  /// Just after the last byte seen that is not zero.
  la_int64_t content_end_ = 0;
  std::size_t position_ = 0;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> handle_{archive_read_new(), archive_read_free};
};

class Archive::MemberStream : public ByteStream {
 public:
  MemberStream(Archive& archive, const Member& member, std::string name)
      : archive_(archive),
        cursor_(archive.cursor_before(member.position)),
        size_(member.size),
        name_(std::move(name)) {
    const Utf8Locale locale;
    while (cursor_->position() <= member.position) {
      if (cursor_->next_entry() == nullptr)
        throw Error(ErrorKind::data, "the archive changed while it was read", name_);
    }
  }

  std::size_t read_some(std::span<char> out) override {
    // libarchive fails on an empty member in a zip with LZMA.
    const std::size_t got = size_ == 0 ? 0 : cursor_->read_data(out, name_);
    done_ += got;
    if (got != 0) return got;
    if (done_ != size_)
      throw Error(ErrorKind::data, "the member is truncated; fetch the archive again", name_);
    const std::scoped_lock lock(archive_.mutex_);
    archive_.idle_cursor_ = std::move(cursor_);
    return 0;
  }
  std::uint64_t stored_bytes_read() const override { return done_; }
  std::uint64_t window_bytes() const override { return cursor_ ? cursor_->window_bytes() : 0; }

 private:
  Archive& archive_;
  std::unique_ptr<Cursor> cursor_;
  std::uint64_t size_;
  std::string name_;
  std::uint64_t done_ = 0;
};

Archive::Archive(std::string path, std::stop_token stop) : path_(std::move(path)), stop_(std::move(stop)) {
  const Utf8Locale locale;
  std::map<std::string, Member> by_name;
  Cursor cursor(path_, stop_);
  while (archive_entry* entry = cursor.next_entry()) {
    throw_if_stopped(stop_);
    if (archive_entry_filetype(entry) == AE_IFDIR) continue;
    const std::string name = member_name(archive_entry_pathname(entry));
    const char* hard_link = archive_entry_hardlink(entry);
    if (name.empty()) {
      has_nameless_members_ = true;
    } else if (cursor.is_zip() && by_name.contains(name)) {
      by_name[name].obstacle = "two members of the zip file have this name; unpack the one that you mean";
    } else if (hard_link != nullptr && by_name.contains(member_name(hard_link))) {
      by_name[name] = by_name[member_name(hard_link)];
    } else if (hard_link == nullptr && archive_entry_filetype(entry) == AE_IFREG) {
      const auto size = static_cast<std::uint64_t>(archive_entry_size(entry));
      by_name[name] = {"", size, cursor.position() - 1, cursor.plain_offset(entry)};
    } else {
      by_name[name] = {
          .obstacle = "the member is a link or a special file; pack the text itself, as 'tar -h' does",
          .link_target = link_target(name, entry)};
    }
  }
  cursor.check_end();
  is_zip_ = cursor.is_zip();
  window_bytes_ = std::max<std::uint64_t>(cursor.window_bytes(), 64 * kKiB);
  for (auto& [name, member] : by_name) {
    member.name = name;
    members_.push_back(std::move(member));
  }
}

Archive::~Archive() = default;

const Archive::Member* Archive::find(const std::string& name) const {
  const auto found = std::ranges::lower_bound(members_, name, {}, &Member::name);
  return found != members_.end() && found->name == name ? &*found : nullptr;
}

// On the way through a zip file, each entry costs about as much as decoding a KiB.
bool Archive::is_cheap_to_reach(const Member& member) const {
  return member.offset || (is_zip_ && member.size / kKiB >= members_.size());
}

std::unique_ptr<Archive::Cursor> Archive::cursor_before(std::size_t position) {
  {
    const std::scoped_lock lock(mutex_);
    if (idle_cursor_ && idle_cursor_->position() <= position) return std::move(idle_cursor_);
    idle_cursor_.reset();
  }
  return std::make_unique<Cursor>(path_, stop_);
}

BufferedStream Archive::open(const Member& member, std::string name) {
  return BufferedStream(std::make_unique<MemberStream>(*this, member, std::move(name)));
}

}  // namespace lmprep
