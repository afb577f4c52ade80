// The families, and the parts that some of them share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "dataset/family.hpp"

namespace lmprep {

extern const Family kFairseqMmapFamily;
extern const Family kFairseqLazyFamily;
extern const Family kMegatronFamily;
extern const Family kNanogptFamily;
extern const Family kLlmcFamily;

/// fairseq and Megatron leave uint16 at 65,500 symbols, not at 65,536.
inline constexpr std::uint64_t kFairseqNarrowBelow = 65500;

/// The header of fairseq's mmap index, with which Megatron's begins too.
std::string mmap_header(const IndexShape& shape);
/// What that header says, whatever the size of the file. Nothing if the magic is another.
std::optional<IndexShape> read_mmap_header(const FileHead& index);

/// These throw if an index's header is cut short, names no integer type, or is not the header of `shape`.
void check_header_length(const FileHead& index, std::size_t header_bytes);
IdType id_type_of_code(std::uint64_t code, const FileHead& index);
void check_header(const FileHead& index, const IndexShape& shape);
/// Throws unless the file is as long as the arrays of `shape`.
void check_index_length(const FileHead& index, const IndexShape& shape);

/// `NAME_train` or `NAME_val`, with the key between if there are several.
std::string train_or_val_stem(const StemParts& parts);

}  // namespace lmprep
