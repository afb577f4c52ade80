#include "tokenizer/splitters/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>
#include <cctype>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/unicode.hpp"
#include "tokenizer/splitters/pattern_translator.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLargestJitStack = 256 * kMiB;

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
  const std::string translated = translate_for_pcre2(pattern, dialect);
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
