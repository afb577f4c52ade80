#include "dataset/formats/stored_gzip.hpp"

#include <isa-l/crc.h>

#include <array>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLargestStoredBlock = UINT16_MAX;

}  // namespace

StoredGzip::StoredGzip(OutputFile& file) : file_(file) {
  // The magic, deflate, no flags, no time, and an unknown system.
  file_.append(std::string_view("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10));
}

void StoredGzip::append(std::string_view text) {
  while (!text.empty()) {
    if (block_.size() == kLargestStoredBlock) write_block(false);
    const std::string_view piece = text.substr(0, kLargestStoredBlock - block_.size());
    block_ += piece;
    text.remove_prefix(piece.size());
  }
}

void StoredGzip::finish() {
  write_block(true);
  file_.append(bytes_of(std::array{checksum_, text_bytes_}));
}

void StoredGzip::write_block(bool is_last) {
  const auto size = static_cast<std::uint16_t>(block_.size());
  const auto complement = static_cast<std::uint16_t>(~size);
  std::string stored(1, is_last ? '\1' : '\0');
  stored += bytes_of(std::array{size, complement});
  stored += block_;
  file_.append(stored);
  checksum_ = crc32_gzip_refl(checksum_, reinterpret_cast<const unsigned char*>(block_.data()), size);
  text_bytes_ += size;
  block_.clear();
}

}  // namespace lmprep
