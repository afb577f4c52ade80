// The jobs' results as the dataclasses of lmprep.reports.
#pragma once

#include "keywords.hpp"
#include "lmprep/report_fields.hpp"

namespace lmprep::python {

/// A number, a string, a report, or a vector or an optional of these.
template <class T>
nb::object to_python(const T& value);

template <class Report>
nb::object to_dataclass(const Report& report) {
  return visit_fields(report, [](const char* name, const auto&... field) -> nb::object {
    const nb::dict keywords;
    ((keywords[field.first] = to_python(field.second)), ...);
    return nb::module_::import_("lmprep.reports").attr(name)(**keywords);
  });
}

template <class T>
nb::object to_python(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return to_str(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_python(*value) : nb::none();
  } else if constexpr (requires { value.begin(); }) {
    nb::list items;
    for (const auto& item : value) items.append(to_python(item));
    return items;
  } else if constexpr (std::is_same_v<T, Message>) {
    return to_dataclass(with_keywords(value));
  } else {
    return to_dataclass(value);
  }
}

}  // namespace lmprep::python
