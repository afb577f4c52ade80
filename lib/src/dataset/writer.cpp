#include "dataset/writer.hpp"

#include <array>
#include <numeric>
#include <vector>

namespace lmprep {
namespace {

// Through a small block, so that the compiler sees no overlap and uses vectors.
template <class Narrow>
std::string_view narrow_in_place(std::span<std::uint32_t> ids) {
  std::array<Narrow, 1024> block;
  char* out = writable_bytes_of(ids).data();
  for (std::size_t done = 0; done < ids.size(); done += block.size()) {
    const std::size_t count = std::min(block.size(), ids.size() - done);
    for (std::size_t i = 0; i < count; ++i) block[i] = static_cast<Narrow>(ids[done + i]);
    std::memcpy(out + done * sizeof(Narrow), block.data(), count * sizeof(Narrow));
  }
  return {out, ids.size() * sizeof(Narrow)};
}

}  // namespace

void write_ids(OutputFile& bin, Storage storage, std::uint64_t first, std::span<std::uint32_t> ids) {
  if (const std::uint32_t bias = storage.format->id_bias; bias != 0) {
    for (std::uint32_t& id : ids) id += bias;
  }
  const std::size_t width = size_of(storage.id_type);
  if (width == 1) bin.write_at(first, narrow_in_place<std::uint8_t>(ids));
  if (width == 2) bin.write_at(2 * first, narrow_in_place<std::uint16_t>(ids));
  if (width == 4) bin.write_at(4 * first, bytes_of(ids));
  if (width == 8) bin.write_at(8 * first, bytes_of(std::vector<std::uint64_t>(ids.begin(), ids.end())));
}

IndexWriter::IndexWriter(OutputFile& file, IndexShape shape, std::uint64_t tokens)
    : file_(file), shape_(shape), arrays_(shape.arrays()) {
  file.reserve(arrays_.file_bytes);
  file.write_at(0, shape.header());
  // The entries that belong to no sentence and to no document.
  const auto write_entry = [&](std::uint64_t at, std::uint64_t value) {
    file.write_at(at, bytes_of(std::array{value}));
  };
  if (arrays_.documents_at) write_entry(*arrays_.documents_at, 0);
  if (arrays_.end_offset_at) write_entry(*arrays_.end_offset_at, tokens * shape.storage.offset_step());
  if (arrays_.numbers_at) write_entry(*arrays_.numbers_at + 8 * shape.sentences, shape.sentences);
}

void IndexWriter::write(std::uint64_t first, std::uint64_t start, std::span<const std::uint32_t> sizes,
                        Buffer<std::uint64_t>& scratch) const {
  const std::uint64_t step = shape_.storage.offset_step();
  scratch.resize(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    scratch[i] = start * step;
    start += sizes[i];
  }
  file_.write_at(arrays_.offsets_at + 8 * first, bytes_of(scratch));

  if (shape_.size_width() == 4) {
    file_.write_at(arrays_.sizes_at + 4 * first, bytes_of(sizes));
  } else {
    std::ranges::copy(sizes, scratch.begin());
    file_.write_at(arrays_.sizes_at + 8 * first, bytes_of(scratch));
  }

  if (arrays_.numbers_at) {
    std::iota(scratch.begin(), scratch.end(), first);
    file_.write_at(*arrays_.numbers_at + 8 * first, bytes_of(scratch));
  }
}

void IndexWriter::write_documents(std::uint64_t first, std::span<const std::uint64_t> ends) const {
  file_.write_at(arrays_.documents_at.value() + 8 * (first + 1), bytes_of(ends));
}

}  // namespace lmprep
