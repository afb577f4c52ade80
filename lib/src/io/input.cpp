#include "io/input.hpp"

#include <utility>

#include "base/bytes.hpp"
#include "io/compression/decompress.hpp"
#include "io/compression/unpacker.hpp"

namespace lmprep {
namespace {

OpenInput open_as_stored(const InputFile& file, const std::stop_token& stop) {
  if (file.unpacker) return {file.unpacker->open(*file.member, file.name, stop), {}};
  if (file.member != nullptr && !file.member->offset)
    return {file.archive->open(*file.member, file.name), {}};
  os::File opened = file.path == "-" ? os::File::standard_input() : os::File::open(file.path);
  // The files of /proc and some of FUSE claim to be empty.
  if (!file.can_reopen() || file.status.size == 0) return {stream_pipe(std::move(opened), stop), {}};
  FileRange range(std::move(opened));
  if (file.member != nullptr) range = range.part(*file.member->offset, file.member->size);
  return {stream_range(range, stop), range};
}

}  // namespace

std::uint64_t Input::stored_size() const {
  std::uint64_t total = 0;
  for (const InputFile& file : files) total += file.stored_size();
  return total;
}

OpenInput open_input(const InputFile& file, const std::stop_token& stop) {
  OpenInput open = open_as_stored(file, stop);
  if (decompress(open.stream, file.name)) {
    open.compressed = std::exchange(open.range, std::nullopt);
  } else if (file.trust_suffix && !open.stream.peek(kKiB).starts_with("version https://git-lfs")) {
    refuse_codec_suffix(file.name);  // a Git LFS pointer gets a better message from its reader
  }
  return open;
}

}  // namespace lmprep
