#include "dataset/formats/formats.hpp"

#include <fmt/core.h>

namespace lmprep {

void check_header_length(const FileHead& index, std::size_t header_bytes) {
  if (index.bytes.size() >= header_bytes) return;
  throw Error(ErrorKind::data, "the index is truncated within its header", index.path);
}

IdType id_type_of_code(std::uint64_t code, const FileHead& index) {
  if (is_id_type(code)) return static_cast<IdType>(code);
  throw Error(ErrorKind::data, fmt::format("the dtype code {} is not an integer type", code), index.path);
}

void check_header(const FileHead& index, const IndexShape& shape) {
  if (index.bytes.starts_with(shape.header())) return;
  throw Error(ErrorKind::data, "the index's header has an unknown version or contradicts itself", index.path);
}

void check_index_length(const FileHead& index, const IndexShape& shape) {
  // A sentence takes 12 bytes or more. The first test keeps the second from overflowing.
  if (shape.sentences <= index.file_bytes / 12 && shape.arrays().file_bytes == index.file_bytes) return;
  throw Error(ErrorKind::data,
              fmt::format("the index is truncated or damaged: {} bytes do not fit its {} sentences",
                          index.file_bytes, shape.sentences),
              index.path);
}

IdType type_by_token_count(const FileHead& data, std::uint64_t tokens, const std::string& source) {
  for (const IdType type : {IdType::uint16, IdType::uint32, IdType::uint8}) {
    if (data.file_bytes % size_of(type) == 0 && data.file_bytes / size_of(type) == tokens) return type;
  }
  throw Error(ErrorKind::data,
              fmt::format("the file is truncated or damaged: {} bytes do not fit the {} tokens in {}",
                          data.file_bytes, tokens, source),
              data.path);
}

std::string split_stem(const StemParts& parts, std::string_view held_out) {
  const std::string name = parts.name.empty() ? "" : parts.name + "_";
  const std::string key = parts.keys > 1 ? parts.key + "_" : "";
  return fmt::format("{}{}{}", name, key, parts.held_out ? held_out : "train");
}

}  // namespace lmprep
