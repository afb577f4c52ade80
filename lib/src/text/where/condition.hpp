// The language of --where:
//
//     condition  = comparison { "and" comparison }
//     comparison = key ( "==" | "!=" | "<" | "<=" | ">" | ">=" ) value  |  key [ "not" ] "in" list
//     list       = "[" value { "," value } "]", or the same in parentheses
//     value      = number | string | "true" | "false"
//     key        = word | string
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/where/value.hpp"

namespace lmprep {

/// `KEY OP VALUE`. Its values are of one kind and sorted, and only `in` and `not in` have more than one.
class Comparison {
 public:
  /// `==` is `in` with one value, but for floats of 32 bits.
  enum class Operator { equal, unequal, less, at_most, greater, at_least, in, not_in };

  /// `values` are booleans, numbers or strings, all of one kind, and not empty.
  Comparison(std::string key, Operator op, std::span<const KeyValue> values);

  const std::string& key() const { return key_; }

  /// A null fails, as does an absent key. Throws for a value of another kind.
  bool holds(const KeyValue& value) const;
  /// Throws if values like this one cannot be compared with its own.
  void check_kind(const KeyValue& value) const;
  /// False only if it fails for all values from `least` to `most`, which are of its kind.
  bool may_hold_between(const KeyValue& least, const KeyValue& most) const;

 private:
  KeyValue read_cell(std::string_view text) const;

  std::string key_;
  Operator operator_;
  KeyValue::Kind kind_;
  std::vector<std::string> strings_;
  std::vector<KeyValue::Number> numbers_;
  /// What a float of 32 bits is compared with. As in pyarrow, the numbers of a list are rounded to that type,
  /// and a lone number is not.
  std::vector<KeyValue::Number> numbers_for_float32_;
};

/// Comparisons that must all hold. There is at least one. Thread-safe.
class Condition {
 public:
  /// Throws a usage error that says where the text goes wrong.
  explicit Condition(std::string_view text);

  const std::vector<Comparison>& comparisons() const { return comparisons_; }
  /// One for each comparison.
  std::vector<std::string> keys() const;

  /// `values` has a record's value for each comparison. All are looked at, so that no comparison can hide
  /// another's wrong type.
  bool holds(std::span<const KeyValue> values) const;

 private:
  std::vector<Comparison> comparisons_;
};

}  // namespace lmprep
