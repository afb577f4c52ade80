// A JSON array of records, rewritten as JSON Lines while it is read. All that follows is then the same for
// both, and simdjson parses the records in parallel. Its own reader of an array needs the whole file in
// memory.
#pragma once

#include <cstdint>
#include <string>

#include "io/byte_stream.hpp"

namespace lmprep {

/// Line N of the result is the array's record N. `array` is UTF-8. Reading throws, with the file's `name`,
/// where the records cannot be told apart or one is longer than `longest`.
BufferedStream json_array_as_lines(BufferedStream array, std::string name, std::size_t longest);

/// The line in which a record begins. Both count from 1. It is 0 if there is no such record.
std::uint64_t line_of_array_record(BufferedStream array, std::uint64_t record);

}  // namespace lmprep
