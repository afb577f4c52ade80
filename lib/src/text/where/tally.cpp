#include "text/where/tally.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/utf8.hpp"
#include "text/where/condition.hpp"

namespace lmprep {

bool WhereTally::test(const Condition& condition, std::span<const KeyValue> values, std::uint32_t line) {
  if (is_empty()) {
    const auto lacked = std::ranges::find(values, KeyValue::Kind::absent, &KeyValue::kind);
    if (lacked != values.end())
      lacked_key = condition.comparisons()[static_cast<std::size_t>(lacked - values.begin())].key();
    first_line = line;
  }
  try {
    const bool is_kept = condition.holds(values);
    ++(is_kept ? kept : dropped);
    return is_kept;
  } catch (const Error&) {
    ++mistyped;
    throw;
  }
}

WhereTally& WhereTally::operator+=(const WhereTally& next) {
  if (is_empty()) return *this = next;
  kept += next.kept;
  dropped += next.dropped;
  mistyped += next.mistyped;
  return *this;
}

std::optional<WhereCounts> WhereTally::counts() const {
  if (is_empty()) return std::nullopt;
  return WhereCounts{kept, dropped};
}

std::string WhereTally::describe_lacked_key() const {
  return fmt::format("--where names the key {}, which the first record lacks; check its spelling",
                     excerpt(lacked_key));
}

void WhereTally::conclude(const std::string& name) const {
  if (!lacked_key.empty()) throw Error(ErrorKind::data, describe_lacked_key(), name);
  if (kept != 0 || is_empty()) return;
  if (mistyped == 0) {
    throw Error(ErrorKind::data,
                "no record meets the condition of --where; check its values, and their letter case", name);
  }
  throw Error(ErrorKind::data,
              "--where keeps no record, and has met values of another type; run without --errors skip to see "
              "which",
              name);
}

}  // namespace lmprep
