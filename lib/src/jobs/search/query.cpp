#include "jobs/search/query.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/utf8.hpp"
#include "text/separators.hpp"
#include "tokenizer/splitters/regex.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

/// A pattern cannot be encoded, so the user is told of the changes that it might mind.
void warn_of_changes_to_pattern(Job& job, const SearchOptions& options, const RoundTrip& round_trip) {
  const std::string& pattern = options.text;
  const bool is_ascii = std::ranges::none_of(pattern, [](char byte) { return (byte & 0x80) != 0; });
  TextChanges changes = round_trip.changes();
  changes.letter_case &= !options.ignore_case;
  changes.white_space &=
      holds_any(pattern, {"\n", "\t", "  ", " {", "\\n", "\\r", "\\t", "\\R", "\\s{", "(?m"});
  changes.outer_spaces = false;
  changes.unicode_forms &= !is_ascii || holds_any(pattern, {"\\x", "\\p", "\\P"});
  changes.space_marks &= holds_any(pattern, {kSpaceMark, "2581"});
  const std::string list = changes.list();
  if (list.empty()) return;
  job.warn_once({fmt::format("the encoding changed {}, and the pattern is matched against the text as decode "
                             "prints it",
                             list),
                 options.prefix});
}

/// The scripts that are written without spaces begin with Thai.
bool stays_within_word(char32_t c) { return c < 0x80 ? std::isalnum(static_cast<int>(c)) != 0 : c < 0xE00; }

/// Where ICU parts words depends on what is around them, so a space may stand wherever it could have put one.
std::string pattern_with_optional_spaces(std::string_view text) {
  std::string pattern;
  for (char32_t last = 0; !text.empty();) {
    const bool had_space = text.starts_with(' ');
    text = trim_start(text);
    const CodePoint c = first_code_point(text);
    if (last != 0 && !(stays_within_word(last) && stays_within_word(c.value))) {
      pattern += " ?";
    } else if (had_space) {
      pattern += ' ';
    }
    pattern += literal_pattern(text.substr(0, c.size));
    text.remove_prefix(c.size);
    last = c.value;
  }
  return pattern;
}

/// Matches the text, and what it is `stored` as. White space at its ends may be gone where a document ends.
SearchPattern pattern_for_both(const SearchOptions& options, std::string_view stored, bool is_segmented) {
  const std::string_view text = options.text;
  const std::string pattern =
      fmt::format("{}|{}{}{}", literal_pattern(text), trim_start(text) != text ? "(?<!\\S)" : "",
                  is_segmented ? pattern_with_optional_spaces(stored) : literal_pattern(stored),
                  trim_end(text) != text ? "(?!\\S)" : "");
  return SearchPattern::of_regex(pattern, options.ignore_case, text);
}

}  // namespace

SearchPattern pattern_as_given(const SearchOptions& options) {
  require(!options.text.empty(), "the text to search for is empty");
  require(is_utf8(options.text), "the text to search for is not UTF-8");
  if (options.regex) return SearchPattern::of_regex(options.text, options.ignore_case, options.text);
  return SearchPattern::of_text(options.text, options.ignore_case);
}

Query make_query(Job& job, const SearchOptions& options, const RoundTrip& round_trip) {
  Query query{pattern_as_given(options)};
  if (options.regex) {
    warn_of_changes_to_pattern(job, options, round_trip);
    return query;
  }

  const std::string in_context = round_trip.of_part(options.text);
  const std::string_view stored = trim_end(trim_start(in_context));
  query.missing_word = round_trip.find_missing_word(stored);
  const bool survives = query.pattern.find(in_context, 1, job.stop()).count != 0 && !stored.empty();
  const bool only_spaces_survive = stored.empty() && in_context.find(" " + options.text + " ") == 0;
  if (only_spaces_survive || (survives && !round_trip.is_segmented())) return query;

  const auto warn = [&](const std::string& what) {
    job.warn_once({fmt::format("the encoding {}", what), options.prefix});
  };
  const std::string given = excerpt(options.text);
  const std::string& unknown = round_trip.unknown();
  if (stored.empty()) {
    warn(fmt::format("does not keep {}, so the search cannot tell where the input had it", given));
  } else if (!unknown.empty() && holds_any(stored, {unknown}) && !holds_any(options.text, {unknown})) {
    // That would match any other unknown characters too.
    warn(
        fmt::format("turns {} into {}, since it lacks some of the characters; search for that to see where "
                    "the text may have been",
                    given, excerpt(stored)));
  } else {
    if (!survives) warn(fmt::format("turns {} into {}, so that is sought too", given, excerpt(stored)));
    query.pattern = pattern_for_both(options, stored, round_trip.is_segmented());
  }
  return query;
}

}  // namespace lmprep
