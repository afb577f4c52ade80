#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "io/input.hpp"

namespace lmprep {

/// Makes a temporary file without a name. Any thread may call it.
using MakeTemporary = std::function<os::File()>;

/// A copy of `input` whose files can be read once each, in any order and several at a time, with one pass
/// over each archive. Its temporary files go when it does, or sooner.
Input read_archives_once(Input input, const MakeTemporary& make_temporary);

/// One pass over an archive that can only be read from its start, shared by the readers of its members.
///
/// The pass has no thread of its own: a reader that lacks its next bytes moves it on by a step. If the pass
/// stands at those very bytes, they go straight to the reader, so reading in the archive's order writes
/// nothing. All other bytes that somebody will want go to a temporary file, where they wait for their turn.
///
/// One thread at a time takes a step, without the lock. So a reader only ever waits for a step, never for
/// another reader to finish, which could deadlock workers that steal each other's tasks. Thread-safe.
class Unpacker : public std::enable_shared_from_this<Unpacker> {
 public:
  /// `members` has an entry for each time that a member will be opened.
  Unpacker(std::shared_ptr<Archive> archive, const std::vector<InputFile*>& members,
           MakeTemporary make_temporary);

  /// A member that is opened more often than was announced is read apart from the pass.
  BufferedStream open(const Archive::Member& member, std::string name, std::stop_token stop);

 private:
  class Reader;

  /// Where the rest of a member waits. Its byte `first_byte` lies at `offset` in the file.
  struct Shelf {
    std::shared_ptr<os::File> file;
    std::uint64_t offset = 0;
    std::uint64_t first_byte = 0;
  };
  struct Wanted {
    const Archive::Member* member = nullptr;
    std::string name;
    std::size_t unopened = 0;
    std::size_t unfinished = 0;  ///< Readers, opened or not.
    std::uint64_t decoded = 0;
    Shelf shelf;
  };
  using Lock = std::unique_lock<std::mutex>;

  std::size_t read(Wanted& wanted, std::uint64_t from, std::span<char> out, const std::stop_token& stop);
  std::size_t take_step(const Wanted& reading, std::span<char> out, Lock& lock);
  std::size_t decode(const Wanted& wanted, std::span<char> out);
  Shelf new_shelf(const Wanted& wanted);
  void finish(Wanted& wanted);

  std::shared_ptr<Archive> archive_;
  MakeTemporary make_temporary_;
  std::uint64_t bytes_per_file_ = 0;

  std::mutex mutex_;
  std::condition_variable stepped_;
  bool stepping_ = false;
  std::exception_ptr failure_;
  std::map<std::size_t, Wanted> by_position_;
  std::map<std::size_t, Wanted>::iterator current_;

  // These belong to the thread that takes the step.
  std::optional<BufferedStream> stream_;
  Buffer<char> block_;
  std::weak_ptr<os::File> newest_file_;
  std::uint64_t newest_file_size_ = 0;
};

}  // namespace lmprep
