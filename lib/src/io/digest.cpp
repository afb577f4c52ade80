#include "io/digest.hpp"

#include "base/buffer.hpp"
#include "base/hash.hpp"
#include "io/byte_stream.hpp"
#include "lmprep/error.hpp"

namespace lmprep {

void Digester::add(std::uint64_t offset, std::string_view bytes) {
  bytes_ += bytes.size();
  std::uint64_t sum = 0;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kDigestBlockBytes - offset % kDigestBlockBytes);
    if (piece.size() == kDigestBlockBytes) {
      sum += hash_block(piece, offset / kDigestBlockBytes);
    } else {
      add_part(offset, piece);
    }
    offset += piece.size();
    bytes.remove_prefix(piece.size());
  }
  hash_ += sum;
}

void Digester::add_part(std::uint64_t offset, std::string_view bytes) {
  const std::uint64_t number = offset / kDigestBlockBytes;
  const std::size_t begin = offset % kDigestBlockBytes;
  std::unique_lock lock(mutex_);
  PartialBlock& block = partial_[number];
  bytes.copy(&block.bytes[begin], bytes.size());
  block.filled += bytes.size();
  block.end = std::max(block.end, begin + bytes.size());
  if (block.filled < kDigestBlockBytes) return;
  const auto complete = partial_.extract(number);
  lock.unlock();
  hash_ += hash_block(complete.mapped().bytes, number);
}

Digest Digester::finish() const {
  Digest digest{bytes_, hash_};
  for (const auto& [number, block] : partial_) {
    if (block.filled != block.end || number * kDigestBlockBytes + block.end != digest.bytes) {
      throw Error(ErrorKind::io, "an output has a gap; this is a bug in lmprep");
    }
    digest.hash += hash_block(std::string_view(block.bytes).substr(0, block.end), number);
  }
  return digest;
}

std::uint64_t hash_of_blocks(std::uint64_t offset, std::string_view bytes) {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < bytes.size(); at += kDigestBlockBytes)
    sum += hash_block(bytes.substr(at, kDigestBlockBytes), (offset + at) / kDigestBlockBytes);
  return sum;
}

Digest digest_file(const std::string& path, const ParallelFor& parallel_for) {
  Digester digester;
  FileRange(os::File::open(path))
      .for_each_piece(parallel_for,
                      [&](std::uint64_t offset, std::string_view bytes) { digester.add(offset, bytes); });
  return digester.finish();
}

}  // namespace lmprep
