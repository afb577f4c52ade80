#pragma once

#include <nlohmann/json.hpp>
#include <string_view>
#include <type_traits>

#include "console/console.hpp"
#include "lmprep/report_fields.hpp"

namespace lmprep::cli {

/// A report, or any member of one, under the names that it has in C++ and in Python.
template <class T>
nlohmann::ordered_json report_json(const T& value) {
  using Json = nlohmann::ordered_json;
  if constexpr (std::is_arithmetic_v<T> || std::is_convertible_v<T, std::string_view>) {
    return value;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? report_json(*value) : Json();
  } else if constexpr (requires { value.begin(); }) {
    Json items = Json::array();
    for (const auto& item : value) items.push_back(report_json(item));
    return items;
  } else {
    return visit_fields(value, [](const char* /*name*/, const auto&... field) {
      Json object = Json::object();
      ((object[field.first] = report_json(field.second)), ...);
      return object;
    });
  }
}

/// All in ASCII, so that it is safe on a terminal. A path need not be UTF-8.
inline void print_json(const nlohmann::ordered_json& json) {
  print(json.dump(2, ' ', true, nlohmann::ordered_json::error_handler_t::replace) + "\n");
}

}  // namespace lmprep::cli
