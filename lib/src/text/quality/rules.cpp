#include "text/quality/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/bytes.hpp"
#include "base/require.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace lmprep {
namespace {

using Text = TextMeasures;

double real(std::size_t count) { return static_cast<double>(count); }
double share(std::size_t part, std::size_t whole) { return whole == 0 ? NAN : real(part) / real(whole); }

double characters(Text& t) { return real(t.characters()); }
double copied_paragraphs(Text& t) { return share(t.paragraphs().copies.count, t.paragraphs().count); }
double in_copied_paragraphs(Text& t) { return share(t.paragraphs().copies.characters, t.characters()); }
double copied_lines(Text& t) { return share(t.lines().copies.count, t.lines().count); }
double in_copied_lines(Text& t) { return share(t.lines().copies.characters, t.characters()); }
template <std::size_t N>
double in_commonest_run(Text& t) {
  return share(t.word_runs().commonest_run_characters(N), t.characters());
}
template <std::size_t N>
double in_repeated_runs(Text& t) {
  return share(t.word_runs().repeated_run_characters(N), t.characters());
}

double proper_words(Text& t) { return real(t.words().proper); }
double word_length(Text& t) { return share(t.words().proper_characters, t.words().proper); }
double hashes(Text& t) { return share(t.occurrences("#"), t.words().count); }
double ellipses(Text& t) { return share(t.occurrences("...") + t.occurrences("…"), t.words().count); }
double bullet_lines(Text& t) { return share(t.line_shapes().bullets, t.line_shapes().count); }
double ellipsis_lines(Text& t) { return share(t.line_shapes().ellipses, t.line_shapes().count); }
double words_with_letter(Text& t) { return share(t.words().with_letter, t.words().count); }
double stop_words(Text& t) { return real(t.stop_words()); }

double filled_lines(Text& t) { return real(t.filled_lines().count); }
double sentence_ends(Text& t) { return share(t.filled_lines().sentence_ends, t.filled_lines().count); }
double short_lines(Text& t) { return share(t.filled_lines().short_lines, t.filled_lines().count); }
double in_copied_filled_lines(Text& t) {
  return share(t.filled_lines().copied_characters, t.characters() - t.occurrences("\n"));
}
double line_feeds(Text& t) { return share(t.occurrences("\n"), t.words().count); }

constexpr std::string_view kRepetition = "gopher-repetition";
constexpr std::string_view kQuality = "gopher-quality";
constexpr std::string_view kFineWeb = "fineweb";
constexpr auto kAtLeast = QualityRule::Bound::least;
constexpr auto kAtMost = QualityRule::Bound::most;

constexpr auto kQualityRules = std::to_array<QualityRule>({
    {kRepetition, "empty", kAtLeast, 1, characters},
    {kRepetition, "dup_para_frac", kAtMost, 0.3, copied_paragraphs},
    {kRepetition, "dup_para_char_frac", kAtMost, 0.2, in_copied_paragraphs},
    {kRepetition, "dup_line_frac", kAtMost, 0.3, copied_lines},
    {kRepetition, "dup_line_char_frac", kAtMost, 0.2, in_copied_lines},
    {kRepetition, "top_2_gram", kAtMost, 0.2, in_commonest_run<2>},
    {kRepetition, "top_3_gram", kAtMost, 0.18, in_commonest_run<3>},
    {kRepetition, "top_4_gram", kAtMost, 0.16, in_commonest_run<4>},
    {kRepetition, "duplicated_5_n_grams", kAtMost, 0.15, in_repeated_runs<5>},
    {kRepetition, "duplicated_6_n_grams", kAtMost, 0.14, in_repeated_runs<6>},
    {kRepetition, "duplicated_7_n_grams", kAtMost, 0.13, in_repeated_runs<7>},
    {kRepetition, "duplicated_8_n_grams", kAtMost, 0.12, in_repeated_runs<8>},
    {kRepetition, "duplicated_9_n_grams", kAtMost, 0.11, in_repeated_runs<9>},
    {kRepetition, "duplicated_10_n_grams", kAtMost, 0.1, in_repeated_runs<10>},

    {kQuality, "gopher_short_doc", kAtLeast, 50, proper_words},
    {kQuality, "gopher_long_doc", kAtMost, 100'000, proper_words},
    {kQuality, "gopher_below_avg_threshold", kAtLeast, 3, word_length},
    {kQuality, "gopher_above_avg_threshold", kAtMost, 10, word_length},
    {kQuality, "gopher_too_many_hashes", kAtMost, 0.1, hashes},
    {kQuality, "gopher_too_many_ellipsis", kAtMost, 0.1, ellipses},
    {kQuality, "gopher_too_many_bullets", kAtMost, 0.9, bullet_lines},
    {kQuality, "gopher_too_many_end_ellipsis", kAtMost, 0.3, ellipsis_lines},
    {kQuality, "gopher_below_alpha_threshold", kAtLeast, 0.8, words_with_letter},
    {kQuality, "gopher_enough_stop_words", kAtLeast, 2, stop_words},

    {kFineWeb, "blank", kAtLeast, 1, filled_lines},
    {kFineWeb, "line_punct_ratio", kAtLeast, 0.12, sentence_ends},
    {kFineWeb, "short_line_ratio", kAtMost, 0.67, short_lines},
    {kFineWeb, "char_dup_ratio", kAtMost, 0.01, in_copied_filled_lines},
    {kFineWeb, "list_ratio", kAtMost, 0.3, line_feeds},
});

/// Empty for `off`.
std::optional<double> parse_limit(std::string_view name, std::string_view value) {
  if (value == "off") return std::nullopt;
  const std::optional<double> limit = parse_decimal<double>(value);
  require(limit && std::isfinite(*limit) && *limit >= 0,
          fmt::format("the limit of {} must be a number from 0, or off, not {}", name, excerpt(value)));
  return limit;
}

void change_limit(std::string_view setting, QualityFilters& chosen) {
  const std::size_t equals = setting.find('=');
  require(equals != std::string_view::npos,
          fmt::format("--filter-limit takes RULE=VALUE or RULE=off, not {}", excerpt(setting)));
  const std::string_view name = setting.substr(0, equals);
  const std::string_view value = setting.substr(equals + 1);
  if (name == kDroppedShare) {
    chosen.most_dropped = parse_limit(name, value).value_or(1);
    return;
  }
  const auto rule = std::ranges::find(chosen.rules, name, &QualityRule::name);
  if (rule == chosen.rules.end()) {
    std::vector<std::string> names;
    for (const QualityRule& known : chosen.rules) names.emplace_back(known.name);
    throw Error(ErrorKind::usage, fmt::format("the chosen filters have no rule {}; they have {}",
                                              excerpt(name), list_some(names, SIZE_MAX)));
  }
  if (const std::optional<double> limit = parse_limit(name, value)) {
    rule->limit = *limit;
  } else {
    chosen.rules.erase(rule);
  }
}

}  // namespace

QualityFilters choose_quality_filters(std::span<const std::string> filters,
                                      std::span<const std::string> limits) {
  for (const std::string& filter : filters) {
    require(std::ranges::count(kQualityRules, filter, &QualityRule::filter) != 0,
            fmt::format("--filter takes {}, {} and {}, not {}", kRepetition, kQuality, kFineWeb,
                        excerpt(filter)));
  }
  QualityFilters chosen;
  for (const QualityRule& rule : kQualityRules) {
    if (std::ranges::count(filters, rule.filter) != 0) chosen.rules.push_back(rule);
  }
  for (const std::string& setting : limits) change_limit(setting, chosen);
  return chosen;
}

std::optional<QualityFault> find_quality_fault(std::span<const QualityRule> rules, TextMeasures& text) {
  for (std::size_t number = 0; number < rules.size(); ++number) {
    const QualityRule& rule = rules[number];
    const double value = rule.measure(text);
    if (rule.bound == kAtLeast ? value < rule.limit : value > rule.limit) return QualityFault{number, value};
  }
  return std::nullopt;
}

}  // namespace lmprep
