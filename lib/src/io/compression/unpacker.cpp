#include "io/compression/unpacker.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/stop.hpp"

namespace lmprep {

class Unpacker::Reader : public ByteStream {
 public:
  Reader(std::shared_ptr<Unpacker> unpacker, Wanted& wanted, std::stop_token stop)
      : unpacker_(std::move(unpacker)), wanted_(wanted), stop_(std::move(stop)) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() override { unpacker_->finish(wanted_); }

  std::size_t read_some(std::span<char> out) override {
    if (done_ == wanted_.member->size) return 0;
    const std::size_t got = unpacker_->read(wanted_, done_, out, stop_);
    done_ += got;
    return got;
  }
  std::uint64_t stored_bytes_read() const override { return done_; }

 private:
  std::shared_ptr<Unpacker> unpacker_;
  Wanted& wanted_;
  std::stop_token stop_;
  std::uint64_t done_ = 0;
};

Unpacker::Unpacker(std::shared_ptr<Archive> archive, const std::vector<InputFile*>& members,
                   MakeTemporary make_temporary)
    : archive_(std::move(archive)), make_temporary_(std::move(make_temporary)) {
  std::uint64_t total_bytes = 0;
  for (const InputFile* file : members) {
    Wanted& wanted = by_position_[file->member->position];  // hard links share one
    wanted.member = file->member;
    wanted.name = file->name;
    ++wanted.unopened;
    ++wanted.unfinished;
    total_bytes += file->member->size;
  }
  current_ = by_position_.begin();
  // A file's space is freed when all of its members have been read, so there are several, but few.
  constexpr std::uint64_t kMostFiles = 16;
  bytes_per_file_ = std::max<std::uint64_t>(total_bytes / kMostFiles, 64 * kMiB);
}

BufferedStream Unpacker::open(const Archive::Member& member, std::string name, std::stop_token stop) {
  Lock lock(mutex_);
  Wanted& wanted = by_position_.at(member.position);
  if (wanted.unopened == 0) {
    lock.unlock();
    return archive_->open(member, std::move(name));
  }
  --wanted.unopened;
  return BufferedStream(std::make_unique<Reader>(shared_from_this(), wanted, std::move(stop)));
}

void Unpacker::finish(Wanted& wanted) {
  const Lock lock(mutex_);
  if (--wanted.unfinished == 0) wanted.shelf = {};
}

std::size_t Unpacker::read(Wanted& wanted, std::uint64_t from, std::span<char> out,
                           const std::stop_token& stop) {
  Lock lock(mutex_);
  while (wanted.decoded == from) {
    if (failure_) std::rethrow_exception(failure_);
    throw_if_stopped(stop);
    if (stepping_) {
      stepped_.wait(lock);
    } else if (const std::size_t got = take_step(wanted, out, lock); got != 0) {
      return got;
    }
  }
  const Shelf shelf = wanted.shelf;
  out = out.first(std::min<std::uint64_t>(out.size(), wanted.decoded - from));
  lock.unlock();
  throw_if_stopped(stop);
  shelf.file->read_at(shelf.offset + (from - shelf.first_byte), out);
  return out.size();
}

/// Decodes some of the current member. Returns the number of bytes that went straight to `out`.
std::size_t Unpacker::take_step(const Wanted& reading, std::span<char> out, Lock& lock) {
  Wanted& current = current_->second;
  const bool is_direct = &current == &reading && current.unfinished == 1;
  const bool is_shelved = !is_direct && current.unfinished != 0 && current.member->size != 0;
  Shelf shelf = current.shelf;
  std::size_t got = 0;
  std::exception_ptr failure;

  stepping_ = true;
  lock.unlock();
  try {
    block_.resize(256 * kKiB);
    got = decode(current, is_direct ? out : std::span<char>(block_));
    if (is_shelved) {
      if (!shelf.file) shelf = new_shelf(current);
      shelf.file->write_at(shelf.offset + (current.decoded - shelf.first_byte), {block_.data(), got});
      // Nothing else reports a write that a network file system failed later.
      if (!stream_) shelf.file->flush();
    }
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  stepping_ = false;
  stepped_.notify_all();

  failure_ = failure;
  if (failure) return 0;
  if (current.unfinished != 0) current.shelf = shelf;
  current.decoded += got;
  if (current.decoded == current.member->size) ++current_;
  return is_direct ? got : 0;
}

std::size_t Unpacker::decode(const Wanted& wanted, std::span<char> out) {
  if (!stream_) stream_ = archive_->open(*wanted.member, wanted.name);
  const std::uint64_t left = wanted.member->size - wanted.decoded;
  const std::size_t got = stream_->read(out.first(std::min<std::uint64_t>(out.size(), left)));
  if (got != left) return got;
  // Meeting its end checks the member, and leaves the archive ready for the next.
  if (!stream_->peek(1).empty())
    throw Error(ErrorKind::data, "the member is longer than the archive says; fetch that again", wanted.name);
  stream_.reset();
  return got;
}

Unpacker::Shelf Unpacker::new_shelf(const Wanted& wanted) {
  std::shared_ptr<os::File> file = newest_file_.lock();
  if (!file || newest_file_size_ >= bytes_per_file_) {
    file = std::make_shared<os::File>(make_temporary_());
    newest_file_ = file;
    newest_file_size_ = 0;
  }
  const std::uint64_t offset = newest_file_size_;
  newest_file_size_ += wanted.member->size - wanted.decoded;
  return {std::move(file), offset, wanted.decoded};
}

Input read_archives_once(Input input, const MakeTemporary& make_temporary) {
  std::map<std::shared_ptr<Archive>, std::vector<InputFile*>> by_archive;
  for (InputFile& file : input.files) {
    if (file.member != nullptr && !file.archive->is_cheap_to_reach(*file.member))
      by_archive[file.archive].push_back(&file);
  }
  for (const auto& [archive, members] : by_archive) {
    const auto unpacker = std::make_shared<Unpacker>(archive, members, make_temporary);
    for (InputFile* file : members) file->unpacker = unpacker;
  }
  return input;
}

}  // namespace lmprep
