#include "tokenizer/splitters/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>
#include <cctype>
#include <vector>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/unicode.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLargestJitStack = 256 * kMiB;

/// Rewrites a pattern for PCRE2. Only what both engines mean alike passes.
class PatternTranslator {
 public:
  PatternTranslator(std::string_view pattern, Regex::Dialect dialect)
      : rest_(pattern), is_rust_(dialect == Regex::Dialect::rust) {}

  std::string translate() {
    while (!rest_.empty()) {
      if (rest_.starts_with('\\')) {
        escape();
      } else {
        in_class_ ? class_member() : outside_class();
      }
    }
    return std::move(out_);
  }

 private:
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
    // Scripts and the category C differ too much between versions of Unicode.
    const bool general = !name.empty() && name.size() <= 2 && name.find_first_of("LMNPSZ") == 0;
    if (!general || folds_case()) refuse(size);
    std::string members = fmt::format("\\p{{{}}}", name);
    for (const CharRange range : recent_chars(name))
      members +=
          fmt::format("\\x{{{:X}}}-\\x{{{:X}}}", std::uint32_t{range.first}, std::uint32_t{range.last});
    replace_by_class(size, members, negated);
  }

  void escape() {
    const char kind = rest_.size() > 1 ? rest_[1] : '0';
    if (kind == 's' || kind == 'S')
      return replace_by_class(2, R"(\t-\r\x{85}\p{Z})", kind == 'S');  // PCRE2's also has U+180E
    if (kind == 'd' || kind == 'D') return replace_by_category(2, "Nd", kind == 'D');
    const std::size_t brace = rest_.substr(0, 32).find('}');
    const bool braced = brace != std::string_view::npos && rest_[2] == '{';
    if ((kind == 'p' || kind == 'P') && braced)
      return replace_by_category(brace + 1, rest_.substr(3, brace - 3), kind == 'P');
    if (kind == 'x' && braced && !folds_case()) return copy(brace + 1);
    if (kind == 'u' && !folds_case()) return replace(6, fmt::format("\\x{{{}}}", rest_.substr(2, 4)));
    if ((kind == 'z' || kind == 'A') && !in_class_) return copy(2);
    const bool is_control = std::string_view("rntf").find(kind) != std::string_view::npos;
    is_control || kind == ' ' || std::ispunct(kind & 0xFF) != 0 ? copy(2) : refuse(2);
  }

  void class_member() {
    if (rest_.starts_with("&&")) refuse(2);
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
    in_class_ = !rest_.starts_with(']');
    literal();
  }

  void outside_class() {
    switch (rest_.front()) {
      case '[':
        in_class_ = true;
        copy(rest_.starts_with("[^") ? 2 : 1);
        return rest_.starts_with(']') ? copy(1) : void();
      case '(':
        return group();
      case ')':
        if (!folding_.empty()) folding_.pop_back();
        return copy(1);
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

  void group() {
    const bool inherited = folds_case();
    folding_.push_back(inherited || rest_.starts_with("(?i:"));
    for (const std::string_view opening : {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"}) {
      if (rest_.starts_with(opening)) return copy(opening.size());
    }
    rest_.starts_with("(?") || rest_.starts_with("(*") ? refuse(3) : copy(1);
  }

  // Oniguruma reads {n,m}+ as two repetitions, {n}? as optional, and {,m} as {0,m}.
  void interval() {
    const std::size_t end = rest_.find_first_not_of("0123456789,", 1);
    if (end == std::string_view::npos || end == 1 || rest_[end] != '}' || rest_[1] == ',') refuse(4);
    if (!is_rust_ && rest_.substr(end + 1).find_first_of("+?") == 0) refuse(end + 2);
    copy(end + 1);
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

  bool folds_case() const { return !folding_.empty() && folding_.back(); }

  std::string_view rest_;
  bool is_rust_;
  std::string out_;
  bool in_class_ = false;
  int inner_classes_ = 0;
  std::vector<bool> folding_;  ///< For each open group.
};

std::string pcre2_message(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

template <class T>
std::shared_ptr<T> owned_by_pcre2(T* pointer, void (*release)(T*)) {
  if (pointer == nullptr) throw std::bad_alloc();
  return {pointer, release};
}

/// What one thread needs to match.
class MatchScratch {
 public:
  MatchScratch() {
    pcre2_set_match_limit(context_.get(), 1U << 30);  // a long run of spaces takes a step for each
  }

  /// Returns PCRE2's status.
  int match(const pcre2_code* code, std::string_view text, std::size_t from) {
    const auto attempt = [&] {
      return pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                         PCRE2_NO_UTF_CHECK, match_.get(), context_.get());
    };
    const int status = attempt();
    if (status != PCRE2_ERROR_JIT_STACKLIMIT || stack_) return status;
    stack_ =
        owned_by_pcre2(pcre2_jit_stack_create(32 * kKiB, kLargestJitStack, nullptr), pcre2_jit_stack_free);
    pcre2_jit_stack_assign(context_.get(), nullptr, stack_.get());
    return attempt();
  }

  const PCRE2_SIZE* bounds() const { return pcre2_get_ovector_pointer(match_.get()); }

 private:
  std::shared_ptr<pcre2_match_data> match_ =
      owned_by_pcre2(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::shared_ptr<pcre2_match_context> context_ =
      owned_by_pcre2(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  /// Few patterns outgrow the thread's own stack.
  std::shared_ptr<pcre2_jit_stack> stack_;
};

}  // namespace

Regex::Regex(std::string_view pattern, Dialect dialect) {
  const std::string translated = PatternTranslator(pattern, dialect).translate();
  int status = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                            PCRE2_UTF | PCRE2_UCP | PCRE2_NO_AUTO_CAPTURE, &status, &offset, nullptr),
              pcre2_code_free);
  if (!code_) {
    throw Error(ErrorKind::data,
                fmt::format("the pattern {} is invalid: {}", excerpt(pattern), pcre2_message(status)));
  }
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // if this fails, matching is only slower
}

std::optional<Regex::Match> Regex::next_match(std::string_view text, const std::optional<Match>& last) const {
  thread_local MatchScratch scratch;
  for (std::size_t from = last ? last->end : 0;; from += size_of_char(text[from])) {
    const int status = scratch.match(code_.get(), text, from);
    if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (status < 0) throw Error(ErrorKind::data, "the tokenizer's pattern backtracks too much on this text");
    const Match match{scratch.bounds()[0], scratch.bounds()[1]};
    if (!last || match.end != last->end) return match;
    if (from == text.size()) return std::nullopt;
  }
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (std::ispunct(c & 0xFF) != 0) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace lmprep
