// The first line is a condition, and the rest a record. Any condition is read or refused as a usage error.
// One that is read judges any record or refuses it, and never rules out the bounds of a value that it keeps.
#include <cmath>
#include <optional>
#include <vector>

#include "base/buffer.hpp"
#include "base/bytes.hpp"
#include "fuzz.hpp"
#include "support.hpp"
#include "text/json_record.hpp"
#include "text/where/condition.hpp"

namespace {

using namespace lmprep;

void check_bounds(const Comparison& comparison, const KeyValue& value) {
  if (!comparison.holds(value) || std::isnan(value.number)) return;
  const std::string later = std::string(value.text) + 'a';
  const KeyValue least{value.kind, value.number - 1, value.text.substr(0, value.text.size() / 2)};
  const KeyValue most{value.kind, value.number + 1, later};
  expect(comparison.may_hold_between(least, most) && comparison.may_hold_between(least, value) &&
             comparison.may_hold_between(value, most),
         "no bounds rule out a value that is kept");
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\n'));
  std::optional<Condition> condition;
  try {
    condition.emplace(text);
  } catch (const Error& error) {
    return expect(error.kind() == ErrorKind::usage, "a wrong condition is a usage error");
  }
  const std::vector<Comparison>& comparisons = condition->comparisons();
  expect(!condition->holds(std::vector<KeyValue>(comparisons.size(), {KeyValue::Kind::null})), "nulls fail");
  const Condition twice(std::string(text) + " and " + std::string(text));
  expect(twice.comparisons().size() == 2 * comparisons.size(), "conditions can be joined");

  const std::string_view record = input.substr(std::min(text.size() + 1, input.size()), 1000);
  testing::error_of([&] { comparisons[0].holds({KeyValue::Kind::cell, 0, record}); });
  Buffer<char> padded(0);
  padded.append(record);
  JsonRecordReader reader(condition->keys());
  testing::error_of([&] {
    const std::vector<KeyValue>& values = reader.read_values(bytes_of(padded));
    for (std::size_t i = 0; i < values.size(); ++i) check_bounds(comparisons[i], values[i]);
  });
}
