// Reads a tokenizer's JSON so that nothing in it is ignored by accident.
#pragma once

#include <fmt/core.h>
#include <simdjson.h>

#include <map>
#include <optional>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

using JsonValue = simdjson::dom::element;
using JsonArray = simdjson::dom::array;
using JsonObject = simdjson::dom::object;

[[noreturn]] inline void refuse_model(std::string cause) { throw Error(ErrorKind::data, std::move(cause)); }

[[noreturn]] inline void refuse_feature(std::string_view feature, std::string_view advice = "") {
  refuse_model(fmt::format("lmprep does not implement {}{}", feature, advice));
}

template <class T>
T typed(JsonValue value, std::string_view name) {
  T result{};
  if (value.get(result) != simdjson::SUCCESS)
    refuse_model(fmt::format("{} has the wrong type", excerpt(name)));
  return result;
}

template <class First, class Second>
std::pair<First, Second> read_pair(JsonValue value, std::string_view name) {
  const auto pair = typed<JsonArray>(value, name);
  if (pair.size() != 2) refuse_model(fmt::format("'{}' needs a pair", name));
  return {typed<First>(pair.at(0).value_unsafe(), name), typed<Second>(pair.at(1).value_unsafe(), name)};
}

/// An object's members. Those that nobody asks for are refused in the end.
class Members {
 public:
  Members(JsonValue value, std::string_view name) : name_(name) {
    for (const auto field : typed<JsonObject>(value, name)) {
      if (!field.value.is_null()) unread_[field.key] = field.value;
    }
  }

  template <class T = JsonValue>
  std::optional<T> take(std::string_view key) {
    const auto member = unread_.extract(key);
    if (member.empty()) return std::nullopt;
    if constexpr (std::is_same_v<T, JsonValue>) {
      return member.mapped();
    } else {
      return typed<T>(member.mapped(), key);
    }
  }

  template <class T = JsonValue>
  T require(std::string_view key) {
    if (const auto value = take<T>(key)) return *value;
    refuse_model(fmt::format("{} lacks '{}'", name_, key));
  }

  bool flag(std::string_view key, bool otherwise = false) { return take<bool>(key).value_or(otherwise); }

  /// `harmless` members cannot change a text's ids.
  void finish(std::initializer_list<std::string_view> harmless = {}) {
    for (const std::string_view key : harmless) unread_.erase(key);
    if (!unread_.empty()) refuse_feature(fmt::format("{} in {}", excerpt(unread_.begin()->first), name_));
  }

 private:
  std::string_view name_;
  std::map<std::string_view, JsonValue> unread_;
};

/// Calls `work`, and gives its errors this path.
template <class Work>
auto blaming_file(const std::string& path, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (!error.message().path.empty()) throw;
    throw Error(error.kind(), error.message().text, path, error.message().line);
  }
}

/// Gives `read` the file's JSON, and its errors the file's path.
template <class Read>
auto read_json(const ModelFile& file, Read read) {
  return blaming_file(file.path, [&] {
    simdjson::dom::parser parser;
    JsonValue root;
    const simdjson::error_code error = parser.parse(file.content).get(root);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error != simdjson::SUCCESS)
      refuse_model("invalid JSON; if a download was cut short, fetch the file again");
    return read(root);
  });
}

}  // namespace lmprep
