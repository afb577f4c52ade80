// The formats, and the parts that some of them share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "dataset/format.hpp"

namespace lmprep {

extern const Format kFairseqMmapFormat;
extern const Format kFairseqLazyFormat;
extern const Format kMegatronFormat;
extern const Format kNanogptFormat;
extern const Format kLlmcFormat;
extern const Format kDatatroveFormat;
extern const Format kOlmoFormat;
extern const Format kParquetFormat;

/// Megatron's index begins as fairseq's does, and nanoGPT's `.bin` has no mark at all, so the order matters.
inline constexpr std::array kFormats = {
    &kMegatronFormat,     //
    &kFairseqMmapFormat,  //
    &kFairseqLazyFormat,  //
    &kLlmcFormat,         //
    &kNanogptFormat,      //
    &kDatatroveFormat,    //
    &kOlmoFormat,         //
    &kParquetFormat,      //
};

/// `train`, `train1`, ...
inline constexpr ShardNaming kSplitShards = {
    .stem = [](const ShardName& shard) { return split_shard_stem(shard.stem, shard.number); }};
/// `STEM_000000`, `STEM_000001`, ...
inline constexpr ShardNaming kSuffixedShards = {
    .stem = [](const ShardName& shard) { return suffixed_shard_stem(shard.stem, shard.number); },
    .parse = parse_suffixed_shard,
};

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

/// The unsigned type with which a file of bare ids holds `tokens`, as `source` says it does. Throws if there
/// is none.
IdType type_by_token_count(const FileHead& data, std::uint64_t tokens, const std::string& source);

/// `NAME_train` or `NAME_HELDOUT`, with the key between if there are several, and without a name that is
/// empty.
std::string split_stem(const StemParts& parts, std::string_view held_out);
inline std::string train_or_val_stem(const StemParts& parts) { return split_stem(parts, "val"); }

}  // namespace lmprep
