// How one task hands something different to each of many others: a file of numbered partitions. Each can be
// read and checked alone, so no task reads what is meant for another. The file begins with three u64 for each
// partition: its offset, its size, and its XXH3-64 seeded with its number. The partitions follow end to end.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/output_file.hpp"

namespace lmprep {

/// Closes the file.
void write_partitions(OutputFile& file, std::span<const std::string_view> partitions);
void write_partitions(OutputFile& file, std::span<const std::string> partitions);

/// Nothing if the file is missing or damaged, or has no such partition.
std::optional<std::string> read_partition(const std::string& path, std::size_t number);

/// Which of so many partitions a record with this key goes into, on any machine.
std::size_t partition_of(std::string_view key, std::size_t partitions);

}  // namespace lmprep
