// The options structs as data, for front ends.
//
// describe() adds an Option for each member of a struct. The tool's flags, TOML keys, help, man page and
// completion, Python's keywords, and what manifests and sharded jobs record are all made from that list.
// An Option reads and writes its member as words, which is all that a command line has, so none of these
// needs to know the member's C++ type. It refers to the member, and must not be used once the struct is gone.
#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lmprep/error.hpp"

namespace lmprep {

struct Option {
  /// A value: none if it is unset, any number for a list, and else one. A toggle's is "true" or "false".
  using Words = std::vector<std::string>;

  enum class Type { toggle, integer, real, text, path, choice };

  /// Where the value is stored. A sharded job resumes only if its resume key is the same.
  enum class Record {
    changed,          ///< It decides bytes, so manifests and the key hold it, unless it is the default.
    always,           ///< The same, but manifests hold its default too.
    resume_key_only,  ///< Manifests say the same in other members.
    never,            ///< It decides no bytes, or its file is recorded by content.
  };

  enum class Offer { everywhere, tool_only, python_only };

  /// Which suffixes an integer may have.
  enum class Unit {
    none,
    bytes,  ///< K, M, G and T, in powers of 1024 as in Slurm: 128M, 1.5GiB.
    items,  ///< K, M, B and T, in powers of 1000: 10B.
  };

  /// A long double holds every 64-bit integer.
  struct Range {
    long double least = 0;
    long double most = 0;
    bool excludes_most = false;

    bool holds(long double value) const;
    /// "from 0 to below 1"
    std::string text() const;
  };

  std::string name;        ///< The flag without its dashes. Python's keyword has `_` for `-`.
  Words aliases;           ///< Other names that mean the same.
  std::string value_name;  ///< Empty for a toggle.
  std::string help;        ///< Empty hides the option.
  std::string group;       ///< The heading in the help.
  Type type = Type::text;
  Words choices;               ///< In the order of the enumeration.
  std::optional<Range> range;  ///< Of a number.
  Unit unit = Unit::none;
  Record record = Record::changed;
  Offer offer = Offer::everywhere;
  char letter = 0;  ///< Of a short flag.
  bool is_list = false;
  bool is_positional = false;
  bool is_required = false;
  bool is_input = false;  ///< It names the text that the job reads.

  const void* member = nullptr;
  Words preset;  ///< The member's value when it was described.
  std::function<Words()> get;
  /// Throws if the member's type cannot hold the words. The job checks a narrower range.
  std::function<void(const Words&)> set;
  /// Whether a command line may give it twice, and the later value then counts.
  bool may_repeat = true;

  /// `help`, with the default where that says something.
  std::string explanation() const;

  // These finish a description within its statement.
  Option& recorded(Record where);
  Option& offered(Offer where);
  Option& within(Range narrower);
  Option& counted_in(Unit suffixes);
  Option& alias(std::string other_name);
  Option& short_flag(char short_letter);
  Option& positional();
  Option& required();
  Option& input();
};

/// All of `text` as a decimal number. `flag` is for the error.
template <class Number>
Number parse_number(std::string_view flag, std::string_view text) {
  const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
  const char* end = text.data() + text.size();
  Number value{};
  const auto result = std::from_chars(text.data() + (has_plus ? 1 : 0), end, value);
  if (result.ec == std::errc{} && result.ptr == end) return value;

  std::string kind = std::is_integral_v<Number> ? "a whole number" : "a number";
  if (std::is_unsigned_v<Number>) kind += " from 0";
  throw Error(ErrorKind::usage, std::string(flag) + " takes " + kind + ", not '" + std::string(text) + "'");
}

/// A whole number that may have one of the unit's suffixes, and then a fraction too.
std::uint64_t parse_quantity(std::string_view flag, std::string_view text, Option::Unit unit);

/// Each function adds one option, and returns a reference that is valid until the next is added.
class OptionList {
 public:
  /// The heading of the options that follow.
  void group(std::string heading) { group_ = std::move(heading); }

  Option& toggle(std::string name, bool& member, std::string help);
  Option& toggle(std::string name, std::optional<bool>& member, std::string help);
  Option& text(std::string name, std::string& member, std::string value_name, std::string help);
  Option& path(std::string name, std::string& member, std::string value_name, std::string help);
  Option& texts(std::string name, Option::Words& member, std::string value_name, std::string help);
  Option& paths(std::string name, Option::Words& member, std::string value_name, std::string help);
  Option& number(const std::string& name, double& member, std::string help);

  template <std::integral Number>
  Option& number(const std::string& name, Number& member, std::string help) {
    Option& option = add_integer<Number>(name, member, std::move(help));
    return watch(option, &member, [&member] { return Option::Words{std::to_string(member)}; });
  }

  template <std::integral Number>
  Option& number(const std::string& name, std::optional<Number>& member, std::string help) {
    Option& option = add_integer<Number>(name, member, std::move(help));
    return watch(option, &member,
                 [&member] { return member ? Option::Words{std::to_string(*member)} : Option::Words{}; });
  }

  template <class Enum>
  Option& choice(std::string name, Enum& member, const Option::Words& choices, std::string help) {
    const auto get = [&member] { return static_cast<std::size_t>(member); };
    const auto set = [&member](std::size_t place) { member = static_cast<Enum>(place); };
    const Enumerator enumerator{&member, get, set};
    return add_choice(std::move(name), enumerator, choices, std::move(help));
  }

  /// An option without a member, which passes each of its words to `act`.
  Option& action(std::string name, std::string value_name, std::string help,
                 std::function<void(const std::string&)> act);

  /// For a front end that amends an option. Throws if there is none.
  Option& named(std::string_view name);

  const std::vector<Option>& all() const { return all_; }
  std::vector<Option>& all() { return all_; }

 private:
  struct Enumerator {
    const void* member;
    std::function<std::size_t()> get;
    std::function<void(std::size_t)> set;
  };

  static Option& watch(Option& option, const void* member, std::function<Option::Words()> get);
  Option& add_choice(std::string name, const Enumerator& enumerator, const Option::Words& choices,
                     std::string help);

  template <class Number, class Member>
  Option& add_integer(const std::string& name, Member& member, std::string help) {
    using Limits = std::numeric_limits<Number>;
    std::function<void(const std::string&)> set = [&member, flag = "--" + name](const std::string& word) {
      member = parse_number<Number>(flag, word);
    };
    Option& option = action(name, "N", std::move(help), std::move(set));
    option.type = Option::Type::integer;
    return option.within({Limits::min(), Limits::max()});
  }

  std::string group_ = "Options";
  std::vector<Option> all_;
};

// A later job declares its describe() in its own header.
void describe(OptionList& list, struct Resources& resources);
void describe(OptionList& list, struct PreprocessOptions& options);
void describe(OptionList& list, struct TokenizeOptions& options);
void describe(OptionList& list, struct VerifyOptions& options);
void describe(OptionList& list, struct InspectOptions& options);
void describe(OptionList& list, struct DecodeOptions& options);
void describe(OptionList& list, struct SearchOptions& options);
void describe(OptionList& list, struct MergeOptions& options);
void describe(OptionList& list, struct MergeDictionariesOptions& options);
void describe(OptionList& list, struct ConvertDictionaryOptions& options);
void describe(OptionList& list, struct DatasetOptions& options);
void describe(OptionList& list, struct WriterOptions& options);
void describe(OptionList& list, struct LoaderOptions& options);
void describe(OptionList& list, struct LanguageModelOptions& options);
void describe(OptionList& list, struct TranslationOptions& options);

}  // namespace lmprep
