#include "tokenizer/splitters/regex.hpp"

#include <cctype>

#include "base/utf8.hpp"
#include "text/unicode.hpp"
#include "tokenizer/splitters/pattern_translator.hpp"
#include "tokenizer/splitters/pcre2.hpp"

namespace lmprep {

Regex::Regex(std::string_view pattern, Dialect dialect)
    : code_(compile_pcre2(translate_for_pcre2(pattern, dialect), PCRE2_NO_AUTO_CAPTURE, pattern,
                          ErrorKind::data)) {}

std::optional<Regex::Match> Regex::next_match(std::string_view text, const std::optional<Match>& last) const {
  thread_local Pcre2Matcher scratch;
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
