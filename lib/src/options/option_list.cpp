#include <fmt/core.h>

#include <algorithm>

#include "lmprep/options.hpp"

#include "options/common.hpp"

namespace lmprep {
namespace {

Option::Words toggle_words(bool value) { return {value ? "true" : "false"}; }

}  // namespace

bool Option::Range::holds(long double value) const {
  return value >= least && (excludes_most ? value < most : value <= most);
}

std::string Option::Range::text() const {
  return fmt::format("from {:.20g} to {}{:.20g}", least, excludes_most ? "below " : "", most);
}

std::string Option::explanation() const {
  const bool is_explained = type == Type::toggle || is_required || help.find("default") != std::string::npos;
  if (is_explained || preset.size() != 1) return help;
  const bool means_none = preset[0] == "0" || preset[0] == "-1";
  return means_none ? help : fmt::format("{} (default: {})", help, preset[0]);
}

Option& Option::recorded(Record where) {
  record = where;
  return *this;
}

Option& Option::offered(Offer where) {
  offer = where;
  return *this;
}

Option& Option::within(Range narrower) {
  range = narrower;
  return *this;
}

Option& Option::counted_in(Unit suffixes) {
  unit = suffixes;
  value_name = unit == Unit::bytes ? "SIZE" : "N";
  set = [set_plain = set, flag = "--" + name, suffixes](const Words& words) {
    for (const std::string& word : words) set_plain({std::to_string(parse_quantity(flag, word, suffixes))});
  };
  return *this;
}

Option& Option::alias(std::string other_name) {
  aliases.push_back(std::move(other_name));
  return *this;
}

Option& Option::short_flag(char short_letter) {
  letter = short_letter;
  return *this;
}

Option& Option::positional() {
  is_positional = true;
  return *this;
}

Option& Option::required() {
  is_required = true;
  return *this;
}

Option& Option::input() {
  is_input = true;
  return *this;
}

Option& OptionList::action(std::string name, std::string value_name, std::string help,
                           std::function<void(const std::string&)> act) {
  Option& option = all_.emplace_back();
  option.type = value_name.empty() ? Option::Type::toggle : Option::Type::text;
  option.name = std::move(name);
  option.value_name = std::move(value_name);
  option.help = std::move(help);
  option.group = group_;
  option.get = [] { return Option::Words(); };
  option.set = [act = std::move(act)](const Option::Words& words) { std::ranges::for_each(words, act); };
  return option;
}

Option& OptionList::named(std::string_view name) {
  const auto found = std::ranges::find(all_, name, &Option::name);
  if (found == all_.end()) throw Error(ErrorKind::usage, fmt::format("there is no option --{}", name));
  return *found;
}

Option& OptionList::watch(Option& option, const void* member, std::function<Option::Words()> get) {
  option.member = member;
  option.get = std::move(get);
  option.preset = option.get();
  return option;
}

Option& OptionList::toggle(std::string name, bool& member, std::string help) {
  const auto set = [&member](const std::string& word) { member = word == "true"; };
  const auto get = [&member] { return toggle_words(member); };
  return watch(action(std::move(name), "", std::move(help), set), &member, get);
}

Option& OptionList::toggle(std::string name, std::optional<bool>& member, std::string help) {
  const auto set = [&member](const std::string& word) { member = word == "true"; };
  const auto get = [&member] { return member ? toggle_words(*member) : Option::Words(); };
  return watch(action(std::move(name), "", std::move(help), set), &member, get);
}

Option& OptionList::text(std::string name, std::string& member, std::string value_name, std::string help) {
  const auto set = [&member](const std::string& word) { member = word; };
  const auto get = [&member] { return member.empty() ? Option::Words() : Option::Words{member}; };
  return watch(action(std::move(name), std::move(value_name), std::move(help), set), &member, get);
}

Option& OptionList::path(std::string name, std::string& member, std::string value_name, std::string help) {
  Option& option = text(std::move(name), member, std::move(value_name), std::move(help));
  option.type = Option::Type::path;
  return option;
}

Option& OptionList::texts(std::string name, Option::Words& member, std::string value_name, std::string help) {
  Option& option = action(std::move(name), std::move(value_name), std::move(help), {});
  option.is_list = true;
  option.set = [&member](const Option::Words& words) { member = words; };
  return watch(option, &member, [&member] { return member; });
}

Option& OptionList::paths(std::string name, Option::Words& member, std::string value_name, std::string help) {
  Option& option = texts(std::move(name), member, std::move(value_name), std::move(help));
  option.type = Option::Type::path;
  return option;
}

Option& OptionList::number(const std::string& name, double& member, std::string help) {
  const auto set = [&member, name](const std::string& word) {
    member = parse_number<double>("--" + name, word);
  };
  const auto get = [&member] { return Option::Words{fmt::format("{}", member)}; };
  Option& option = action(name, "F", std::move(help), set);
  option.type = Option::Type::real;
  return watch(option, &member, get);
}

Option& OptionList::add_choice(std::string name, const Enumerator& enumerator, const Option::Words& choices,
                               std::string help) {
  const std::string rule = fmt::format("--{} takes {}", name, between_bars(choices));
  const auto set = [=](const std::string& word) {
    const auto found = std::ranges::find(choices, word);
    if (found == choices.end()) throw Error(ErrorKind::usage, fmt::format("{}, not '{}'", rule, word));
    enumerator.set(static_cast<std::size_t>(found - choices.begin()));
  };
  const auto get = [=] {
    const std::size_t place = enumerator.get();
    if (place >= choices.size()) throw Error(ErrorKind::usage, rule);  // a cast can make any value
    return Option::Words{choices[place]};
  };
  Option& option = action(std::move(name), between_bars(choices), std::move(help), set);
  option.type = Option::Type::choice;
  option.choices = choices;
  return watch(option, enumerator.member, get);
}

}  // namespace lmprep
