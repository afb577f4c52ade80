#include "text/where/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

/// `rest_` never begins with a space.
class ConditionParser {
 public:
  explicit ConditionParser(std::string_view text) : rest_(text) { skip(0); }

  std::vector<Comparison> parse() {
    std::vector<Comparison> comparisons = {comparison()};
    while (take("and")) comparisons.push_back(comparison());
    if (peek() == "or") fail("'and'", "there is no 'or', but KEY in [A, B] takes either value");
    if (!rest_.empty()) fail("'and'");
    return comparisons;
  }

 private:
  using Operator = Comparison::Operator;

  static constexpr std::string_view kSpaces = " \t\r\n";
  static constexpr std::string_view kSigns = "=!<>";
  static constexpr std::string_view kEndsWord = " \t\r\n=!<>[](),'\"";

  Comparison comparison() {
    std::string name = key();
    const Operator op = comparing_operator();
    const std::vector<KeyValue> values =
        op == Operator::in || op == Operator::not_in ? list() : std::vector{value()};
    return {std::move(name), op, values};
  }

  std::string key() {
    if (rest_.starts_with("''") || rest_.starts_with("\"\"")) fail("a key that is not empty");
    if (is_at_quote()) return std::string(quoted_string());
    const std::string_view word = peek();
    if (word.empty() || kEndsWord.find(word[0]) != std::string_view::npos)
      fail("a key", "write a condition such as \"language == 'en' and score >= 3\"");
    skip(word.size());
    return std::string(word);
  }

  Operator comparing_operator() {
    // In the order of the enumeration.
    constexpr std::array kSpellings = {"==", "!=", "<", "<=", ">", ">=", "in"};
    for (std::size_t i = 0; i < kSpellings.size(); ++i) {
      if (take(kSpellings[i])) return static_cast<Operator>(i);
    }
    if (!take("not")) fail("one of == != < <= > >= in and not in", "a key with spaces needs quotes");
    if (!take("in")) fail("'in'");
    return Operator::not_in;
  }

  std::vector<KeyValue> list() {
    const std::string_view closing = rest_.starts_with('(') ? ")" : "]";
    if (!take("[") && !take("(")) fail("a list, such as ['en', 'de'],");
    std::vector<KeyValue> values = {value()};
    while (take(",") && peek() != closing) {
      const std::string_view start = rest_;
      if (values.emplace_back(value()).kind == values[0].kind) continue;
      rest_ = start;
      fail("a value of the same type as the list's first");
    }
    if (!take(closing)) fail(fmt::format("',' or '{}'", closing));
    return values;
  }

  KeyValue value() {
    if (is_at_quote()) return KeyValue::of_string(quoted_string());
    if (take("true")) return KeyValue::of_boolean(true);
    if (take("false")) return KeyValue::of_boolean(false);
    const std::string_view word = peek();
    const std::optional<KeyValue::Number> number = read_number(word);
    if (!number || !std::isfinite(*number))
      fail("a number, a string in quotes, true or false", advice_on(word));
    skip(word.size());
    return KeyValue::of_number(*number);
  }

  static std::string_view advice_on(std::string_view word) {
    if (word == "null" || word == "None") return "a null fails every condition, so none can ask for it";
    if (word == "[" || word == "(") return "a list goes with 'in' or 'not in'";
    if (word.empty() || kEndsWord.find(word[0]) != std::string_view::npos) return "";
    if (word == "True" || word == "False") return "write it in lower case";
    return "if the shell took the quotes, put the whole condition in double quotes";
  }

  bool is_at_quote() const { return rest_.starts_with('\'') || rest_.starts_with('"'); }

  std::string_view quoted_string() {
    std::string& text = strings_.emplace_back();
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] == rest_[0]) {
        skip(at + 1);
        return text;
      }
      if (rest_[at] == '\\' && rest_.find_first_of("\\'\"", at + 1) != at + 1) {
        rest_.remove_prefix(at);
        fail(R"(one of \\ \' and \")", "write any other character as it is");
      }
      if (rest_[at] == '\\') ++at;
      text += rest_[at];
    }
    fail("a string with its closing quote");
  }

  /// The next word, run of signs or mark. It is empty only at the end.
  std::string_view peek() const {
    const std::size_t signs = rest_.find_first_not_of(kSigns);
    return rest_.substr(0, std::max<std::size_t>(signs != 0 ? signs : rest_.find_first_of(kEndsWord), 1));
  }

  bool take(std::string_view token) {
    if (peek() != token) return false;
    skip(token.size());
    return true;
  }

  void skip(std::size_t bytes) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces, bytes), rest_.size()));
  }

  [[noreturn]] void fail(std::string_view expected, std::string_view advice = "") const {
    throw Error(ErrorKind::usage,
                fmt::format("--where needs {} at {}{}{}", expected,
                            rest_.empty() ? "its end" : excerpt(rest_), advice.empty() ? "" : "; ", advice));
  }

  std::string_view rest_;
  /// What the values that it has read point to.
  std::deque<std::string> strings_;
};

}  // namespace

std::vector<Comparison> parse_comparisons(std::string_view text) { return ConditionParser(text).parse(); }

}  // namespace lmprep
