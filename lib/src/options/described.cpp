#include "options/described.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"

namespace lmprep {
namespace {

long double number_in(const Option& option, const std::string& word) {
  if (option.type == Option::Type::real) return parse_number<double>(option.name, word);
  if (word.starts_with('-')) return parse_number<std::int64_t>(option.name, word);
  return parse_number<std::uint64_t>(option.name, word);
}

/// A fraction, and an integer that may not fit 64 signed bits, are stored as text.
ManifestOptions::mapped_type stored_value(const Option& option) {
  const std::string text = list_some(option.get(), SIZE_MAX);
  if (text.empty()) return text;
  if (option.type == Option::Type::toggle) return text == "true";
  if (option.type == Option::Type::integer && option.range->most <= INT64_MAX)
    return parse_number<std::int64_t>(option.name, text);
  return text;
}

std::string value_in_key_of(const Option& option) {
  const auto value = stored_value(option);
  if (const auto* text = std::get_if<std::string>(&value)) return "'" + printable(*text) + "'";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  return "given";
}

bool is_changed(const Option& option) { return option.get() != option.preset; }

}  // namespace

void check_ranges(const OptionList& list) {
  for (const Option& option : list.all()) {
    const Option::Words words = option.get();  // which throws for an invalid enumeration
    if (!option.range || words.empty()) continue;
    if (option.range->holds(number_in(option, words[0]))) continue;
    throw Error(ErrorKind::usage, fmt::format("--{} must be {}", option.name, option.range->text()));
  }
}

ManifestOptions manifest_options_of(const OptionList& list) {
  using Record = Option::Record;
  ManifestOptions stored;
  for (const Option& option : list.all()) {
    if (option.record == Record::always || (option.record == Record::changed && is_changed(option)))
      stored[option.name] = stored_value(option);
  }
  return stored;
}

OptionKey key_of_options(const OptionList& list) {
  OptionKey key;
  for (const Option& option : list.all()) {
    if (option.record != Option::Record::never && is_changed(option))
      key["--" + option.name] = value_in_key_of(option);
  }
  return key;
}

}  // namespace lmprep
