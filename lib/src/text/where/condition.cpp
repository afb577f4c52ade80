#include "text/where/condition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/separators.hpp"
#include "text/where/parser.hpp"

namespace lmprep {
namespace {

/// Whether the comparison holds for some value from `least` to `most`. For one value, that is its result.
/// NaN is unequal to everything, and neither less nor greater.
template <class Given, class Sorted>
bool holds_for_some(Comparison::Operator op, const Sorted& own, const Given& least, const Given& most) {
  using enum Comparison::Operator;
  switch (op) {
    case less:
      return least < own[0];
    case at_most:
      return least <= own[0];
    case greater:
      return most > own[0];
    case at_least:
      return most >= own[0];
    default:
      const auto next = std::lower_bound(own.begin(), own.end(), least);
      const bool includes_own = next != own.end() && *next <= most;
      return op == equal || op == in ? includes_own : !includes_own || least != most;
  }
}

KeyValue::Number rounded_to_float32(KeyValue::Number number) {
  if (std::abs(number) > std::numeric_limits<float>::max()) return number;
  return static_cast<float>(number);
}

std::string_view name_of_kind(KeyValue::Kind kind) {
  if (kind == KeyValue::Kind::boolean) return "true or false";
  return kind == KeyValue::Kind::number ? "a number" : "a string";
}

}  // namespace

Comparison::Comparison(std::string key, Operator op, std::span<const KeyValue> values)
    : key_(std::move(key)), operator_(op), kind_(values.front().kind) {
  const bool has_list = op == Operator::in || op == Operator::not_in;
  for (const KeyValue& value : values) {
    if (kind_ == KeyValue::Kind::string) {
      strings_.emplace_back(value.text);
    } else {
      numbers_.push_back(value.number);
      numbers_for_float32_.push_back(has_list ? rounded_to_float32(value.number) : value.number);
    }
  }
  std::ranges::sort(strings_);
  std::ranges::sort(numbers_);
  std::ranges::sort(numbers_for_float32_);
}

bool Comparison::holds(const KeyValue& value) const {
  if (value.kind == KeyValue::Kind::cell) return holds(read_cell(value.text));
  check_kind(value);
  return value.kind == kind_ && may_hold_between(value, value);
}

void Comparison::check_kind(const KeyValue& value) const {
  using enum KeyValue::Kind;
  if (value.kind == kind_ || value.kind == absent || value.kind == null || value.kind == cell) return;
  std::string found(value.kind == other ? value.text : name_of_kind(value.kind));
  if (value.kind == string && !value.text.empty()) found = "the string " + excerpt(value.text);
  const std::string_view remedy = value.kind == other
                                      ? "compare a key that holds a number, a string or a boolean"
                                  : value.kind == string ? "a string is compared with a value in quotes"
                                                         : "write a value of that type, without quotes";
  throw Error(ErrorKind::data, fmt::format("--where compares {} with {}, but it holds {}; {}", excerpt(key_),
                                           name_of_kind(kind_), found, remedy));
}

bool Comparison::may_hold_between(const KeyValue& least, const KeyValue& most) const {
  if (kind_ == KeyValue::Kind::string) return holds_for_some(operator_, strings_, least.text, most.text);
  return holds_for_some(operator_, least.is_float32 ? numbers_for_float32_ : numbers_, least.number,
                        most.number);
}

/// An empty cell is all that a CSV has for a missing number.
KeyValue Comparison::read_cell(std::string_view text) const {
  if (kind_ == KeyValue::Kind::string) return KeyValue::of_string(text);
  const std::string_view word = trim_end(trim_start(text));
  if (word.empty()) return {KeyValue::Kind::null};
  if (const auto number = read_number(word)) return KeyValue::of_number(*number);
  if (word == "true" || word == "True" || word == "TRUE") return KeyValue::of_boolean(true);
  if (word == "false" || word == "False" || word == "FALSE") return KeyValue::of_boolean(false);
  return KeyValue::of_string(text);
}

Condition::Condition(std::string_view text) : comparisons_(parse_comparisons(text)) {}

std::vector<std::string> Condition::keys() const {
  std::vector<std::string> keys;
  keys.reserve(comparisons_.size());
  for (const Comparison& comparison : comparisons_) keys.push_back(comparison.key());
  return keys;
}

bool Condition::holds(std::span<const KeyValue> values) const {
  bool all_hold = true;
  for (std::size_t i = 0; i < comparisons_.size(); ++i) all_hold &= comparisons_[i].holds(values[i]);
  return all_hold;
}

}  // namespace lmprep
