#pragma once

#include <limits>
#include <optional>
#include <string_view>

namespace lmprep {

/// What a record has under a key. This is all that a Condition knows of records, whatever their form.
struct KeyValue {
  /// It holds every 64-bit integer and every double exactly, so any two compare as the numbers that they are.
  using Number = long double;
  static_assert(std::numeric_limits<Number>::digits >= 64);

  enum class Kind {
    absent,  ///< The record lacks the key.
    null,
    boolean,
    number,
    string,
    cell,   ///< A CSV's text, which is read as the kind that it is compared with.
    other,  ///< Nothing can be compared with it.
  };

  Kind kind = Kind::absent;
  Number number = 0;  ///< For a boolean, 0 or 1.
  /// A string's or a cell's bytes. For `other`, what it is, such as "a list".
  std::string_view text = {};
  /// Whether it was stored as a float of 32 bits.
  bool is_float32 = false;

  static KeyValue of_boolean(bool value) { return {Kind::boolean, value ? 1.0L : 0.0L}; }
  static KeyValue of_number(Number value) { return {Kind::number, value}; }
  static KeyValue of_string(std::string_view value) { return {Kind::string, 0, value}; }
  static KeyValue of_other(std::string_view what) { return {Kind::other, 0, what}; }
};

/// All of `text` as a decimal number, `inf` or `nan`. An integer of up to 64 bits is exact, and any other
/// number becomes the nearest double.
std::optional<KeyValue::Number> read_number(std::string_view text);

}  // namespace lmprep
