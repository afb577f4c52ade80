#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/byte_stream.hpp"

namespace lmprep {

/// Whether these are the first bytes of a zip or tar file. A tar shows in its first 512.
bool is_archive(std::string_view head);

/// A zip file, or a tar file that may be compressed. Thread-safe. It must outlive its streams.
class Archive {
 public:
  struct Member {
    std::string name = {};
    std::uint64_t size = 0;
    std::size_t position = 0;  ///< Among the archive's entries.
    /// Where the bytes lie in the archive's file, if they are stored there as they are.
    std::optional<std::uint64_t> offset = {};
    /// Why it cannot be read. It is listed all the same, so that no glob passes over it in silence.
    std::string_view obstacle = {};
    /// Where it leads within the archive, if it is a symbolic link.
    std::string link_target = {};
  };

  /// Lists all but the folders. A compressed tar is read to its end for that, which verifies any checksums.
  Archive(std::string path, std::stop_token stop);
  ~Archive();

  /// In byte order of their names. Of two with one name, the later one counts, as for tar.
  const std::vector<Member>& members() const { return members_; }
  /// Null if there is none.
  const Member* find(const std::string& name) const;
  /// Whether members() lacks any whose names could not be decoded.
  bool has_nameless_members() const { return has_nameless_members_; }
  /// The memory that decoding a member takes.
  std::uint64_t window_bytes() const { return window_bytes_; }
  bool is_zip() const { return is_zip_; }
  /// Whether reaching the member from the archive's start costs no more than reading it does.
  bool is_cheap_to_reach(const Member& member) const;
  /// Quick for one member after another in the order of their positions. For other orders, see Unpacker.
  BufferedStream open(const Member& member, std::string name);

 private:
  class Cursor;
  class MemberStream;

  std::unique_ptr<Cursor> cursor_before(std::size_t position);

  std::string path_;
  std::stop_token stop_;
  std::vector<Member> members_;
  bool has_nameless_members_ = false;
  bool is_zip_ = false;
  std::uint64_t window_bytes_ = 0;
  std::mutex mutex_;
  /// Kept so that reading many members in order does not start from the top for each.
  std::unique_ptr<Cursor> idle_cursor_;
};

}  // namespace lmprep
