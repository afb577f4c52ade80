// What the library itself makes of a job's described options: checks, and records.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

#include "lmprep/options.hpp"

namespace lmprep {

using ManifestOptions = std::map<std::string, std::variant<bool, std::int64_t, std::string>>;
using OptionKey = std::map<std::string, std::string>;

void check_ranges(const OptionList& list);
ManifestOptions manifest_options_of(const OptionList& list);
OptionKey key_of_options(const OptionList& list);

/// Calls `use` with a list whose presets are the defaults, and whose values are those `given`.
template <class Options, class Result>
Result use_description(const Options& given, Result (*use)(const OptionList&)) {
  Options options;
  OptionList list;
  describe(list, options);
  options = given;
  return use(list);
}

/// Throws if a number is out of its range, or an enumeration has none of its values.
template <class Options>
void check_options(const Options& options) {
  use_description(options, check_ranges);
}

/// For Manifest::options.
template <class Options>
ManifestOptions manifest_options(const Options& options) {
  return use_description(options, manifest_options_of);
}

/// For a sharded job's plan: `--flag` and its value, for each that decides bytes and is not at its default.
template <class Options>
OptionKey options_in_key(const Options& options) {
  return use_description(options, key_of_options);
}

}  // namespace lmprep
