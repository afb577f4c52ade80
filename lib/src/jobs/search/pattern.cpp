// PCRE2 limits the steps from each place where a match may begin, but not their sum, and cannot be
// interrupted. A pattern that reads to the end from every place would take days on a large document. So each
// call may try only a window of places, and between the calls the time is checked.
#include "jobs/search/pattern.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <ctime>
#include <limits>
#include <utility>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "tokenizer/splitters/pcre2.hpp"
#include "tokenizer/splitters/regex.hpp"

namespace lmprep {
namespace {

Error backtracking_error() {
  return {ErrorKind::data,
          "the pattern backtracks too much; bound its repeats, as in .{0,200}, or make them possessive, as "
          "in \\w++"};
}

/// The CPU time that one text may take, which is hundreds of times what an ordinary pattern needs.
class MatchingAllowance {
 public:
  explicit MatchingAllowance(std::size_t bytes) : seconds_(3 + 1e-6 * static_cast<double>(bytes)) {}

  /// The thread's own clock costs a system call, and so is read only now and then.
  void check() {
    const auto now = std::chrono::steady_clock::now();
    if (next_look_ == Time()) next_look_ = now + kBetweenLooks;
    if (now < next_look_) return;
    next_look_ = now + kBetweenLooks;
    const double used = thread_seconds();
    used_at_first_look_ = std::min(used_at_first_look_, used);
    if (used - used_at_first_look_ > seconds_) throw backtracking_error();
  }

 private:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr std::chrono::milliseconds kBetweenLooks{50};

  static double thread_seconds() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  double seconds_;
  Time next_look_;
  double used_at_first_look_ = std::numeric_limits<double>::max();
};

std::uint32_t pattern_info(const pcre2_code* code, std::uint32_t what) {
  std::uint32_t value = 0;
  pcre2_pattern_info(code, what, &value);
  return value;
}

}  // namespace

SearchPattern SearchPattern::of_text(std::string text, bool ignores_case) {
  if (ignores_case) return of_regex(literal_pattern(text), true, text);
  SearchPattern pattern;
  pattern.bytes_ = std::move(text);
  return pattern;
}

SearchPattern SearchPattern::of_regex(std::string_view pattern, bool ignores_case, std::string_view written) {
  // \C could end a match within a character.
  const std::uint32_t options =
      PCRE2_USE_OFFSET_LIMIT | PCRE2_NEVER_BACKSLASH_C | (ignores_case ? PCRE2_CASELESS : 0);
  SearchPattern made;
  made.code_ = compile_pcre2(pattern, options, written, ErrorKind::usage);
  if (pattern_info(made.code_.get(), PCRE2_INFO_FIRSTCODETYPE) == 2) made.starts_ = Starts::at_lines;
  if ((pattern_info(made.code_.get(), PCRE2_INFO_ALLOPTIONS) & PCRE2_ANCHORED) != 0)
    made.starts_ = Starts::at_once;
  return made;
}

SearchPattern::Found SearchPattern::find(std::string_view text, std::uint64_t most,
                                         const std::stop_token& stop) const {
  return code_ ? find_regex(text, most, stop) : find_bytes(text, most);
}

SearchPattern::Found SearchPattern::find_bytes(std::string_view text, std::uint64_t most) const {
  Found found;
  while (found.count < most) {
    const auto* at =
        static_cast<const char*>(::memmem(text.data(), text.size(), bytes_.data(), bytes_.size()));
    if (at == nullptr) break;
    if (found.count++ == 0) found.first = {at, bytes_.size()};
    text.remove_prefix(static_cast<std::size_t>(at - text.data()) + bytes_.size());
  }
  return found;
}

SearchPattern::Found SearchPattern::find_regex(std::string_view text, std::uint64_t most,
                                               const std::stop_token& stop) const {
  thread_local Pcre2Matcher matcher;
  // A lazy repeat takes a step for each character that it passes.
  const std::uint64_t steps = std::min<std::uint64_t>(1'000'000 + 16 * text.size(), UINT32_MAX);
  pcre2_set_match_limit(matcher.context(), static_cast<std::uint32_t>(steps));
  MatchingAllowance allowance(text.size());
  Found found;
  std::uint32_t options = 0;
  for (std::size_t from = 0, window_end = end_of_window(text, 0);;) {
    pcre2_set_offset_limit(matcher.context(), window_end);
    const int status = matcher.match(code_.get(), text, from, options);
    if (status == PCRE2_ERROR_NOMATCH) {
      if (window_end == text.size()) return found;
      from = window_end;
      options = 0;
    } else {
      if (status < 0) throw backtracking_error();
      const std::size_t begin = matcher.bounds()[0];
      from = matcher.bounds()[1];
      if (found.count++ == 0) found.first = text.substr(begin, from - begin);
      if (found.count == most) return found;
      options = begin == from ? PCRE2_NOTEMPTY_ATSTART : 0;
    }
    if (from >= window_end) window_end = end_of_window(text, from);
    throw_if_stopped(stop);
    allowance.check();
  }
}

/// The last place at which a call from `from` lets a match begin. The longer the text, the more a place can
/// cost. A pattern such as `.*x` tries few places, but always the first, so it gets no more windows than
/// that.
std::size_t SearchPattern::end_of_window(std::string_view text, std::size_t from) const {
  if (starts_ == Starts::at_once) return text.size();
  const std::size_t places = std::clamp<std::size_t>(4 * kGiB / (text.size() + 1), 64, 4 * kKiB);
  std::size_t end = std::min(from + places, text.size());
  if (starts_ == Starts::at_lines) return std::min(text.find('\n', end), text.size());
  while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
  return end;
}

}  // namespace lmprep
