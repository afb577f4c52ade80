#include "tokenizer/splitters/piece_regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>
#include <cctype>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/unicode.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLargestJitStack = 256 * kMiB;

/// Rewrites a pattern for PCRE2. Only what both engines mean alike passes.
class PatternTranslator {
 public:
  explicit PatternTranslator(std::string_view pattern) : rest_(pattern) {}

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
    const bool is_control = std::string_view("rntf").find(kind) != std::string_view::npos;
    is_control || kind == ' ' || std::ispunct(kind & 0xFF) != 0 ? copy(2) : refuse(2);
  }

  void class_member() {
    if (rest_.starts_with('[') || rest_.starts_with("&&")) refuse(2);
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
        return replace(1, R"((?=\n|\z))");
      case '^':
        refuse(1);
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
    rest_.substr(end + 1).find_first_of("+?") == 0 ? refuse(end + 2) : copy(end + 1);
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
  std::string out_;
  bool in_class_ = false;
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
struct MatchScratch {
  MatchScratch() {
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    pcre2_set_match_limit(context.get(), 1U << 30);  // a long run of spaces takes a step for each
  }

  std::shared_ptr<pcre2_match_data> match =
      owned_by_pcre2(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::shared_ptr<pcre2_match_context> context =
      owned_by_pcre2(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  /// Null where PCRE2 has no JIT.
  std::shared_ptr<pcre2_jit_stack> stack{pcre2_jit_stack_create(32 * kKiB, kLargestJitStack, nullptr),
                                         pcre2_jit_stack_free};
};

Error gave_up_error(const MarkedText& text, std::size_t position, int code) {
  const auto marks = std::ranges::count(text.view().substr(0, position), kMarkByte);
  const auto texts = std::count(text.marks.begin(), text.marks.begin() + marks, MarkedText::kEndOfText);
  return {ErrorKind::data,
          fmt::format("the tokenizer's pattern gave up on this text ({})", pcre2_message(code)), "",
          static_cast<std::uint64_t>(texts) + 1};
}

}  // namespace

PieceRegex::PieceRegex(std::string_view pattern, Removes removes) : removes_(removes) {
  const std::string translated = PatternTranslator(pattern).translate();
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

void PieceRegex::split(MarkedText& text, PieceStarts& starts) const {
  const MatchScratch scratch;
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(scratch.match.get());
  char* const bytes = text.bytes.data();
  const auto cut = [&](std::size_t begin, std::size_t end, Removes kind) {
    if (kind == removes_) std::fill(bytes + begin, bytes + end, kRemovedByte);
    starts.set(end);
  };
  for (std::size_t begin = 0, end = 0; begin < text.bytes.size(); begin = end) {
    end = starts.next(begin);
    if (bytes[begin] == kMarkByte || bytes[begin] == kRemovedByte) continue;
    // A pattern may look behind, at what has been removed.
    const std::string copy(bytes + begin, removes_ == Removes::nothing ? 0 : end - begin);
    const auto* piece = reinterpret_cast<PCRE2_SPTR>(copy.empty() ? bytes + begin : copy.data());
    std::size_t done = begin;
    for (std::size_t from = begin; from < end;) {
      const int status = pcre2_match(code_.get(), piece, end - begin, from - begin, PCRE2_NO_UTF_CHECK,
                                     scratch.match.get(), scratch.context.get());
      if (status == PCRE2_ERROR_NOMATCH) break;
      if (status < 0) throw gave_up_error(text, begin, status);
      cut(done, begin + bounds[0], Removes::gaps);
      cut(begin + bounds[0], begin + bounds[1], Removes::matches);
      from = done = begin + bounds[1];
      if (bounds[0] == bounds[1] && from < end) from += first_code_point(text.view().substr(from)).size;
    }
    cut(done, end, Removes::gaps);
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

void split_at_marks(const MarkedText& text, PieceStarts& starts) {
  const std::string_view bytes = text.view();
  starts.reset(bytes.size());
  for (std::size_t at = bytes.find(kMarkByte); at != std::string_view::npos;
       at = bytes.find(kMarkByte, at + 1)) {
    starts.set(at);
    starts.set(at + 1);
  }
}

}  // namespace lmprep
