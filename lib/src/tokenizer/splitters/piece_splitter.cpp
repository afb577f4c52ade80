#include "tokenizer/splitters/piece_splitter.hpp"

#include <fmt/core.h>

#include "text/unicode.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

/// It ignores the starts that it is given, so each segment must still be one piece.
class ScanningSplitter : public PieceSplitter {
 public:
  explicit ScanningSplitter(PiecePattern pattern) : pattern_(pattern) {}

  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const override {
    scan_pieces(options.kernel, pattern_, text, pieces.starts);
  }

 private:
  PiecePattern pattern_;
};

/// Files differ in whether they escape a line end.
std::string with_escaped_line_ends(std::string_view pattern) {
  std::string escaped;
  for (const char c : pattern) {
    if (c == '\r' || c == '\n') {
      escaped += c == '\r' ? "\\r" : "\\n";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

/// If a scanner does the work of the first steps, takes them away.
std::optional<PiecePattern> take_scanned_steps(std::span<const SplitStep>& steps) {
  static const std::vector<std::pair<PiecePattern, std::vector<std::string_view>>> scanners = {
      {PiecePattern::gpt2, {kGpt2Regex}},
      {PiecePattern::gpt2_single_digits, {kDigitRegex, kGpt2Regex}},
      {PiecePattern::cl100k, {kCl100kRegex}},
      {PiecePattern::cl100k_single_digits, {kCl100kSingleDigitsRegex}},
      {PiecePattern::cl100k_whole_tail, {kCl100kWholeTailRegex}},
      {PiecePattern::o200k, {kO200kRegex}},
      {PiecePattern::tekken, {kTekkenRegex}},
      {PiecePattern::deepseek, {kDeepSeekNumberRegex, kDeepSeekCjkRegex, kDeepSeekRegex}}};
  if (steps.front().kind == SplitStep::Kind::bert) {
    steps = steps.subspan(1);
    return PiecePattern::bert;
  }
  for (const auto& [scanner, patterns] : scanners) {
    bool fits = patterns.size() <= steps.size();
    for (std::size_t i = 0; fits && i < patterns.size(); ++i)
      fits = isolates_matches_of(steps[i], patterns[i], patterns.size() == 1);
    if (!fits) continue;
    steps = steps.subspan(patterns.size());
    return scanner;
  }
  return std::nullopt;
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

}  // namespace

bool isolates_matches_of(const SplitStep& step, std::string_view pattern, bool matches_everything) {
  if (step.kind != SplitStep::Kind::pattern || with_escaped_line_ends(step.text) != pattern) return false;
  const bool removes_gaps = step.behavior == SplitStep::Behavior::removed && step.inverted;
  return step.behavior == SplitStep::Behavior::isolated || (removes_gaps && matches_everything);
}

SplitterChain::SplitterChain(std::span<const SplitStep> steps, Scanners scanners) {
  using Kind = SplitStep::Kind;
  char_kinds();  // now, since a process must not fork while another thread fills that table
  const SplitStep white_space{.text = R"(\s+)", .behavior = SplitStep::Behavior::removed};
  bool may_scan = scanners == Scanners::used;
  while (!steps.empty()) {
    if (const auto scanned = may_scan ? take_scanned_steps(steps) : std::nullopt) {
      starts_with_scanner_ = splitters_.empty();
      add(std::make_unique<ScanningSplitter>(*scanned));
      may_scan = false;
      continue;
    }
    const SplitStep& step = steps.front();
    steps = steps.subspan(1);
    may_scan = may_scan && step.kind == Kind::prefix_space;
    switch (step.kind) {
      case Kind::pattern:
        add(make_pattern_splitter(step));
        break;
      case Kind::white_space:
        if (!steps.empty() && steps.front().kind == Kind::metaspace) {
          add(make_metaspace(steps.front(), true));
          steps = steps.subspan(1);
        } else {
          add(make_pattern_splitter(white_space));
        }
        break;
      case Kind::bert:
        add(make_pattern_splitter(white_space));
        add(make_pattern_splitter({.text = bert_punctuation_pattern()}));
        break;
      case Kind::metaspace:
        add(make_metaspace(step, false));
        break;
      case Kind::prefix_space:
        add(make_space_prefixer());
        break;
      case Kind::spell_bytes:
        add(make_byte_speller());
        break;
    }
  }
}

void SplitterChain::split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const {
  if (!starts_with_scanner_) split_at_marks(text, pieces.starts);
  for (const auto& splitter : splitters_) splitter->split(text, pieces, options);
}

std::string bert_punctuation_pattern() {
  constexpr char32_t kPastLast = 0x20000;
  std::string members;
  for (char32_t c = 0; c < kPastLast; ++c) {
    if (!is_bert_punctuation(c)) continue;
    const char32_t first = c;
    while (is_bert_punctuation(c + 1)) ++c;
    members += fmt::format("\\x{{{:X}}}-\\x{{{:X}}}", std::uint32_t{first}, std::uint32_t{c});
  }
  return "[" + members + "]";
}

}  // namespace lmprep
