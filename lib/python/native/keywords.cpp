#include "keywords.hpp"

#include <algorithm>
#include <array>

namespace lmprep::python {
namespace {

/// One keyword argument on its way to an option.
struct Argument {
  const Option& option;
  std::string keyword;
  nb::object value;

  std::string complaint(const std::string& expected) const {
    return keyword + " takes " + expected + ", not " + nb::repr(value).c_str();
  }
  [[noreturn]] void refuse_type(const std::string& expected) const {
    throw nb::type_error(complaint(expected).c_str());
  }
  [[noreturn]] void refuse_value(const std::string& expected) const {
    throw Error(ErrorKind::usage, complaint(expected));
  }
};

std::string keyword_for(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

Option::Words names_of(const Option& option) {
  if (option.offer == Option::Offer::tool_only) return {};
  Option::Words names = {keyword_for(option.name)};
  for (const std::string& alias : option.aliases) names.push_back(keyword_for(alias));
  return names;
}

void set_toggle(const Argument& argument) {
  bool value = false;
  if (!nb::try_cast(argument.value, value)) argument.refuse_type("True or False");
  argument.option.set({value ? "true" : "false"});
}

void set_integer(const Argument& argument) {
  const Option& option = argument.option;
  if (option.unit != Option::Unit::none && nb::isinstance<nb::str>(argument.value))
    return option.set({to_bytes(argument.value)});
  if (PyIndex_Check(argument.value.ptr()) == 0) argument.refuse_type("an integer");
  try {
    option.set({nb::str("{:d}").format(nb::int_(argument.value)).c_str()});
  } catch (const Error&) {
    argument.refuse_value("an integer " + option.range->text());
  }
}

void set_real(const Argument& argument) {
  const bool has_many = argument.option.is_list && nb::hasattr(argument.value, "__iter__");
  Option::Words words;
  for (const nb::handle item : has_many ? argument.value : nb::make_tuple(argument.value)) {
    double value = 0;
    if (!nb::try_cast(item, value)) argument.refuse_type(argument.option.is_list ? "numbers" : "a number");
    words.emplace_back(nb::repr(nb::float_(value)).c_str());
  }
  argument.option.set(words);
}

void set_choice(const Argument& argument) {
  const std::string word = nb::str(argument.value).c_str();
  if (std::ranges::count(argument.option.choices, word) != 0) return argument.option.set({word});
  std::string all;
  for (const std::string& choice : argument.option.choices) all += (all.empty() ? "'" : ", '") + choice + "'";
  argument.refuse_value("one of " + all);
}

void set_text(const Argument& argument) {
  if (argument.option.is_list) return argument.option.set(to_list_of_bytes(argument.value));
  try {
    argument.option.set({to_bytes(argument.value)});
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    argument.refuse_type("a string or a path");
  }
}

struct KeywordType {
  const char* name;  ///< For lmprep._keywords.
  void (*set)(const Argument&);
};

const KeywordType& type_of(const Option& option) {
  // In the order of Option::Type.
  static constexpr std::array<KeywordType, 6> kTypes = {{{"toggle", set_toggle},
                                                         {"integer", set_integer},
                                                         {"real", set_real},
                                                         {"text", set_text},
                                                         {"path", set_text},
                                                         {"choice", set_choice}}};
  return kTypes.at(static_cast<std::size_t>(option.type));
}

nb::list to_strings(const Option::Words& words) {
  nb::list strings;
  for (const std::string& word : words) strings.append(to_str(word));
  return strings;
}

}  // namespace

void Keywords::read_all(const OptionList& list) {
  for (const Option& option : list.all()) {
    for (const std::string& keyword : names_of(option)) {
      const Argument argument{option, keyword, take(keyword)};
      if (!argument.value.is_none()) type_of(option).set(argument);
    }
  }
}

void Keywords::finish() const {
  if (left_.empty()) return;
  throw nb::type_error(nb::str("unexpected keyword argument {!r}").format(left_.keys()[0]).c_str());
}

void publish_keywords(nb::module_& module, const char* name, const OptionList& list) {
  nb::list keywords;
  for (const Option& option : list.all()) {
    const Option::Words names = names_of(option);
    for (const std::string& keyword : names) {
      nb::dict fields;
      fields["name"] = to_str(keyword);
      fields["type"] = type_of(option).name;
      fields["help"] = to_str(option.explanation());
      fields["value_name"] = to_str(option.value_name);
      fields["is_list"] = option.is_list;
      fields["has_unit"] = option.unit != Option::Unit::none;
      fields["choices"] = to_strings(option.choices);
      // An alias must not override the name that it stands for.
      const bool shows_default = keyword == names[0];
      fields["default"] = to_strings(shows_default ? option.preset : Option::Words());
      keywords.append(fields);
    }
  }
  module.attr("keywords")[name] = keywords;
}

Message with_keywords(Message message) {
  if (message.text.find("--") == std::string::npos) return message;
  const nb::object respell = nb::module_::import_("lmprep._keywords").attr("respell");
  const auto text = nb::cast<nb::bytes>(respell(nb::bytes(message.text.data(), message.text.size())));
  message.text.assign(text.c_str(), text.size());
  return message;
}

}  // namespace lmprep::python
