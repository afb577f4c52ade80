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

void write_ids(OutputFile& bin, Format format, std::uint64_t first, std::span<std::uint32_t> ids) {
  if (format.id_bias() != 0) {
    for (std::uint32_t& id : ids) ++id;
  }
  const std::size_t width = size_of(format.id_type);
  if (width == 1) bin.write_at(first, narrow_in_place<std::uint8_t>(ids));
  if (width == 2) bin.write_at(2 * first, narrow_in_place<std::uint16_t>(ids));
  if (width == 4) bin.write_at(4 * first, bytes_of(ids));
  if (width == 8) bin.write_at(8 * first, bytes_of(std::vector<std::uint64_t>(ids.begin(), ids.end())));
}

IndexWriter::IndexWriter(OutputFile& file, IndexShape shape, std::uint64_t tokens)
    : file_(file), shape_(shape) {
  file.reserve(shape.file_bytes());
  file.write_at(0, shape.header());
  if (shape.format.layout == Layout::megatron)
    file.write_at(shape.documents_at(), bytes_of(std::array{std::uint64_t{0}}));
  if (shape.format.layout != Layout::lazy) return;
  // Two of this layout's arrays have one more entry, for the end.
  file.write_at(IndexShape::dimensions_at() + 8 * shape.sentences, bytes_of(std::array{shape.sentences}));
  file.write_at(shape.offsets_at() + 8 * shape.sentences, bytes_of(std::array{tokens}));
}

void IndexWriter::write(std::uint64_t first, std::uint64_t start, std::span<const std::uint32_t> sizes,
                        Buffer<std::uint64_t>& scratch) const {
  const std::uint64_t step = shape_.format.offset_step();
  scratch.resize(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); start += sizes[i++]) scratch[i] = start * step;
  file_.write_at(shape_.offsets_at() + 8 * first, bytes_of(scratch));
  if (shape_.format.layout != Layout::lazy)
    return file_.write_at(shape_.sizes_at() + 4 * first, bytes_of(sizes));

  std::ranges::copy(sizes, scratch.begin());
  file_.write_at(shape_.sizes_at() + 8 * first, bytes_of(scratch));
  std::iota(scratch.begin(), scratch.end(), first);
  file_.write_at(IndexShape::dimensions_at() + 8 * first, bytes_of(scratch));
}

void IndexWriter::write_documents(std::uint64_t first, std::span<const std::uint64_t> ends) const {
  file_.write_at(shape_.documents_at() + 8 * (first + 1), bytes_of(ends));
}

}  // namespace lmprep
