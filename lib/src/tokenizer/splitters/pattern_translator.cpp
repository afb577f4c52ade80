#include "tokenizer/splitters/pattern_translator.hpp"

#include <fmt/core.h>

#include <cctype>
#include <vector>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/unicode.hpp"

namespace lmprep {
namespace {

std::string class_members(const std::vector<CharRange>& ranges) {
  std::string members;
  for (const CharRange range : ranges)
    members += fmt::format(R"(\x{{{:X}}}-\x{{{:X}}})", std::uint32_t{range.first}, std::uint32_t{range.last});
  return members;
}

std::string category_members(std::string_view name) {
  return fmt::format(R"(\p{{{}}}{})", name, class_members(recent_chars(name)));
}

class PatternTranslator {
 public:
  PatternTranslator(std::string_view pattern, Regex::Dialect dialect)
      : rest_(pattern), is_rust_(dialect == Regex::Dialect::rust) {}

  std::string translate() {
    while (!rest_.empty()) {
      if (!in_class_ && !is_continuation(rest_.front()) && rest_.front() != '{') atom_start_ = out_.size();
      if (rest_.starts_with('\\')) {
        escape();
      } else if (in_class_) {
        class_member();
      } else {
        outside_class();
      }
    }
    return std::move(out_);
  }

 private:
  struct OpenGroup {
    std::size_t start;
    bool folds_case;
  };

  [[noreturn]] void refuse(std::size_t size) const {
    throw Error(ErrorKind::data,
                fmt::format("lmprep does not implement {} in a pattern", excerpt(rest_.substr(0, size))));
  }

  void copy(std::size_t size) { replace(size, rest_.substr(0, size)); }

  void replace(std::size_t size, std::string_view replacement) {
    out_ += replacement;
    rest_.remove_prefix(std::min(size, rest_.size()));
  }

  void replace_by_class(std::size_t size, const std::string& members, bool negated) {
    if (in_class_ && negated) refuse(size);
    replace(size, in_class_ ? members : fmt::format("[{}{}]", negated ? "^" : "", members));
  }

  void replace_by_category(std::size_t size, std::string_view name, bool negated) {
    if (folds_case()) refuse(size);
    // The category C differs too much between versions of Unicode.
    const bool general = name.size() <= 2 && name.find_first_of("LMNPSZ") == 0;
    const std::string members = general ? category_members(name) : class_members(chars_of_script(name));
    if (members.empty()) refuse(size);
    replace_by_class(size, members, negated);
  }

  /// Of `\w`. Outside a class, Oniguruma asks a table of Latin-1 first, which has six more numbers.
  std::string word_members() const {
    std::string members = R"(\x{24B6}-\x{24E9}\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189})";
    for (const std::string_view category : {"L", "M", "Nd", "Nl", "Pc"})
      members += category_members(category);
    if (is_rust_) return members + R"(\x{200C}\x{200D})";
    return in_class_ ? members : members + R"(\xB2\xB3\xB9\xBC-\xBE)";
  }

  void word_boundary() {
    if (in_class_ || folds_case()) refuse(2);
    replace(2, fmt::format("(?:(?<=[{0}])(?![{0}])|(?<![{0}])(?=[{0}]))", word_members()));
  }

  void escape() {
    const char kind = rest_.size() > 1 ? rest_[1] : '0';
    if (kind == 's' || kind == 'S')
      return replace_by_class(2, R"(\t-\r\x{85}\p{Z})", kind == 'S');  // PCRE2's also has U+180E
    if (kind == 'd' || kind == 'D') return replace_by_category(2, "Nd", kind == 'D');
    if ((kind == 'w' || kind == 'W') && !folds_case())
      return replace_by_class(2, word_members(), kind == 'W');
    if (kind == 'b') return word_boundary();
    const std::size_t brace = rest_.substr(0, 32).find('}');
    const bool braced = brace != std::string_view::npos && rest_[2] == '{';
    if ((kind == 'p' || kind == 'P') && braced)
      return replace_by_category(brace + 1, rest_.substr(3, brace - 3), kind == 'P');
    if (kind == 'x' && braced && !folds_case()) return copy(brace + 1);
    if (kind == 'u' && !folds_case()) return replace(6, fmt::format("\\x{{{}}}", rest_.substr(2, 4)));
    if ((kind == 'z' || kind == 'A') && !in_class_) return copy(2);
    const bool is_control = std::string_view("rntf").find(kind) != std::string_view::npos;
    if (!is_control && kind != ' ' && std::ispunct(kind & 0xFF) == 0) refuse(2);
    copy(2);
  }

  /// `[A&&[^B]]` becomes `(?:[A](?<![B]))`.
  void begin_subtraction() {
    const bool is_plain = inner_classes_ == 0 && !subtracts_ && out_.compare(atom_start_, 2, "[^") != 0;
    if (!is_plain || !rest_.starts_with("&&[^") || rest_.find_first_of("^]", 4) == 4) refuse(4);
    subtracts_ = true;
    out_.insert(atom_start_, "(?:");
    replace(4, "](?<![");
  }

  void end_subtraction() {
    if (!rest_.starts_with("]]")) refuse(2);
    subtracts_ = false;
    in_class_ = false;
    replace(2, "]))");
  }

  void class_member() {
    if (rest_.starts_with("&&")) return begin_subtraction();
    // A class within a class only adds its members, unless an end of it could be read otherwise.
    if (rest_.starts_with('[')) {
      if (rest_.find_first_of("^:]-", 1) == 1 || out_.ends_with('-')) refuse(2);
      ++inner_classes_;
      return replace(1, "");
    }
    if (rest_.starts_with(']') && inner_classes_ != 0) {
      if (rest_.starts_with("]-") || out_.ends_with('-')) refuse(2);
      --inner_classes_;
      return replace(1, "");
    }
    if (rest_.starts_with(']') && subtracts_) return end_subtraction();
    in_class_ = !rest_.starts_with(']');
    literal();
  }

  void outside_class() {
    switch (rest_.front()) {
      case '[':
        in_class_ = true;
        copy(rest_.starts_with("[^") ? 2 : 1);
        if (rest_.starts_with(']')) copy(1);
        return;
      case '(':
        return begin_group();
      case ')':
        return end_group();
      case '{':
        return interval();
      case '$':
        return replace(1, is_rust_ ? R"(\z)" : R"((?=\n|\z))");
      case '^':
        return replace(1, is_rust_ ? R"(\A)" : R"((?:\A|(?<=\n)(?!\z)))");
      default:
        return literal();
    }
  }

  void begin_group() {
    groups_.push_back({out_.size(), folds_case() || rest_.starts_with("(?i:")});
    for (const std::string_view opening : {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"}) {
      if (rest_.starts_with(opening)) return copy(opening.size());
    }
    if (rest_.starts_with("(?") || rest_.starts_with("(*")) refuse(3);
    copy(1);
  }

  void end_group() {
    copy(1);
    if (groups_.empty()) return;  // PCRE2 reports it
    atom_start_ = groups_.back().start;
    groups_.pop_back();
  }

  // Oniguruma reads {n,m}+ as two repetitions, {n}? as optional, and {,m} as {0,m}.
  void interval() {
    const std::size_t end = rest_.find_first_not_of("0123456789,", 1);
    if (end == std::string_view::npos || end == 1 || rest_[end] != '}' || rest_[1] == ',') refuse(4);
    const std::string_view next = rest_.substr(end + 1);
    if (!is_rust_ && next.starts_with('?')) refuse(end + 2);
    const bool is_repeated = !is_rust_ && next.starts_with('+');
    if (is_repeated && std::string_view("?*+").find(out_[atom_start_]) != std::string_view::npos)
      refuse(end + 2);
    copy(end + 1);
    if (is_repeated) out_.insert(atom_start_, "(?:").append(")");
  }

  // Oniguruma also folds one letter into several: ß into ss, and the ligatures.
  void literal() {
    if (folds_case()) {
      if ((rest_.front() & 0x80) != 0) refuse(first_code_point(rest_).size);
      const auto lower = [&](std::size_t i) {
        return static_cast<char>(i < rest_.size() ? rest_[i] | 0x20 : 0);
      };
      const std::string pair = {lower(0), lower(1)};
      if (!in_class_ && (pair == "ss" || pair == "st" || pair == "ff" || pair == "fi" || pair == "fl"))
        refuse(2);
    }
    copy(1);
  }

  bool folds_case() const { return !groups_.empty() && groups_.back().folds_case; }

  std::string_view rest_;
  bool is_rust_;
  std::string out_;
  bool in_class_ = false;
  int inner_classes_ = 0;
  bool subtracts_ = false;
  /// Where in `out_` the character, class or group starts that a repetition would apply to.
  std::size_t atom_start_ = 0;
  std::vector<OpenGroup> groups_;
};

}  // namespace

std::string translate_for_pcre2(std::string_view pattern, Regex::Dialect dialect) {
  return PatternTranslator(pattern, dialect).translate();
}

}  // namespace lmprep
