// A command's flags as plain data. Only command_line.cpp knows the parser.
#pragma once

#include <algorithm>
#include <charconv>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "lmprep/error.hpp"

namespace lmprep::cli {

struct Flag {
  std::string names;       ///< "--name", "-n,--name", or "NAME" for a positional argument.
  std::string value_name;  ///< Empty for a switch.
  std::string help;
  std::string group;  ///< The heading in the help. Empty hides the flag.
  /// Gets "" for a switch, and each value in turn for a list.
  std::function<void(const std::string&)> set;
  bool is_list = false;
  bool required = false;
  std::vector<std::string> nested_commands = {};
};

template <class Number>
Number parse_number(const std::string& flag, std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  if (result.ec == std::errc{} && result.ptr == end) return value;
  const char* kind = std::is_unsigned_v<Number> ? "a whole number from 0" : "a whole number";
  throw Error(ErrorKind::usage, flag + " takes " + kind + ", not '" + std::string(text) + "'");
}

class Flags {
 public:
  /// The heading for the flags that follow.
  void group(std::string heading) { group_ = std::move(heading); }

  Flag& custom(std::string names, std::string value_name, std::string help,
               std::function<void(const std::string&)> set) {
    return all_.emplace_back(
        Flag{std::move(names), std::move(value_name), std::move(help), group_, std::move(set)});
  }

  Flag& toggle(std::string names, bool& value, std::string help) {
    return custom(std::move(names), "", std::move(help),
                  [&value](const std::string& /*text*/) { value = true; });
  }

  Flag& text(std::string names, std::string value_name, std::string& value, std::string help) {
    return custom(std::move(names), std::move(value_name), std::move(help),
                  [&value](const std::string& text) { value = text; });
  }

  Flag& list(std::string names, std::string value_name, std::vector<std::string>& values, std::string help) {
    Flag& flag = custom(std::move(names), std::move(value_name), std::move(help),
                        [&values](const std::string& text) { values.push_back(text); });
    flag.is_list = true;
    return flag;
  }

  template <class Number>
  Flag& number(const std::string& names, Number& value, const std::string& help) {
    return custom(names, "N", help,
                  [&value, names](const std::string& text) { value = parse_number<Number>(names, text); });
  }

  /// `choices` are in the order of the enumeration.
  template <class Enum>
  Flag& choice(const std::string& names, Enum& value, const std::vector<std::string>& choices,
               const std::string& help) {
    std::string all;
    for (const std::string& choice : choices) all += (all.empty() ? "" : "|") + choice;
    return custom(names, all, help, [&value, names, choices, all](const std::string& text) {
      const auto found = std::ranges::find(choices, text);
      if (found == choices.end())
        throw Error(ErrorKind::usage, names + " takes " + all + ", not '" + text + "'");
      value = static_cast<Enum>(found - choices.begin());
    });
  }

  /// The arguments from the first of `commands` on are that command's, and go to `words` as they are.
  void nested(std::vector<std::string> commands, std::vector<std::string>& words, std::string help) {
    std::string all;
    for (const std::string& command : commands) all += (all.empty() ? "" : "|") + command;
    list("command", all + " FLAGS", words, std::move(help)).nested_commands = std::move(commands);
  }

  const std::vector<Flag>& all() const { return all_; }

 private:
  std::string group_ = "Options";
  std::vector<Flag> all_;
};

}  // namespace lmprep::cli
