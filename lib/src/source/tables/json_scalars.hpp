// A table's values that JSON has no type for, as the numbers and strings that people write for them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/arrow/c_data.hpp"

namespace lmprep {

double from_float16(std::uint16_t bits);

/// Whether append_decimal() or append_date() takes values of this Arrow format.
inline bool is_decimal_format(std::string_view format) { return format.starts_with("d:"); }
inline bool is_date_format(std::string_view format) {
  return format.starts_with("td") || format.starts_with("ts");
}

/// With all of its digits.
void append_decimal(std::string_view format, const ArrowArray& array, std::int64_t slot, std::string& out);
/// A string in ISO 8601. A time with a zone is given in UTC.
void append_date(std::string_view format, const ArrowArray& array, std::int64_t slot, std::string& out);

/// A CSV's cell: null if it is empty, a number or a boolean if it spells one, and else a string.
void append_cell(std::string_view text, std::string& out);

}  // namespace lmprep
