#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "convert.hpp"

namespace lmprep::python {

/// A call's keyword arguments, read into an options struct. An absent one, or None, leaves its default.
class Keywords {
 public:
  explicit Keywords(const nb::dict& given) : left_(nb::steal<nb::dict>(PyDict_Copy(given.ptr()))) {}

  /// None if it was not given.
  nb::object take(const char* name) { return left_.attr("pop")(name, nb::none()); }

  template <class Value>
  void read(const char* name, Value& value) {
    if (const nb::object given = take(name); !given.is_none()) convert(name, given, value);
  }

  /// `choices` are in the order of the enumeration.
  template <class Enum>
  void choose(const char* name, Enum& value, const std::vector<std::string>& choices) {
    const nb::object given = take(name);
    if (given.is_none()) return;
    const auto found = std::ranges::find(choices, nb::str(given).c_str());
    if (found == choices.end()) {
      std::string all;
      for (const std::string& choice : choices) all += (all.empty() ? "'" : ", '") + choice + "'";
      throw Error(ErrorKind::usage, complaint(name, "one of " + all, given));
    }
    value = static_cast<Enum>(found - choices.begin());
  }

  /// Raises TypeError if a keyword was not read.
  void finish() const {
    if (left_.empty()) return;
    throw nb::type_error(nb::str("unexpected keyword argument {!r}").format(left_.keys()[0]).c_str());
  }

 private:
  static std::string complaint(const char* name, const std::string& expected, nb::handle given) {
    return std::string(name) + " takes " + expected + ", not " + nb::repr(given).c_str();
  }

  static void convert(const char* name, nb::handle given, std::string& value) {
    try {
      value = to_bytes(given);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) throw;
      throw nb::type_error(complaint(name, "a string or a path", given).c_str());
    }
  }

  static void convert(const char* /*name*/, nb::handle given, std::vector<std::string>& values) {
    values = to_list_of_bytes(given);
  }

  static void convert(const char* name, nb::handle given, bool& value) {
    if (!nb::try_cast(given, value)) throw nb::type_error(complaint(name, "True or False", given).c_str());
  }

  static void convert(const char* name, nb::handle given, double& value) {
    if (!nb::try_cast(given, value)) throw nb::type_error(complaint(name, "a number", given).c_str());
  }

  template <std::integral Number>
  static void convert(const char* name, nb::handle given, Number& value) {
    if (PyIndex_Check(given.ptr()) == 0) throw nb::type_error(complaint(name, "an integer", given).c_str());
    if (nb::try_cast(given, value)) return;
    using Limits = std::numeric_limits<Number>;
    const std::string range = std::to_string(Limits::min()) + " to " + std::to_string(Limits::max());
    throw Error(ErrorKind::usage, complaint(name, "an integer from " + range, given));
  }

  template <class Value>
  static void convert(const char* name, nb::handle given, std::optional<Value>& value) {
    convert(name, given, value.emplace());
  }

  nb::dict left_;
};

}  // namespace lmprep::python
