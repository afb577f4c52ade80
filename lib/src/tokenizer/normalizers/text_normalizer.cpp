#include "tokenizer/normalizers/text_normalizer.hpp"

#include "base/stop.hpp"
#include "text/normalizer.hpp"
#include "text/unicode.hpp"
#include "tokenizer/splitters/regex.hpp"
#include "tokenizer/splitters/space_marks.hpp"

namespace lmprep {
namespace {

/// ASCII never changes, and nothing before it affects it. So ICU gets only the stretches around the rest.
class UnicodeNormalizer : public TextNormalizer {
 public:
  explicit UnicodeNormalizer(Normalization form) : normalizer_(form, Normalizer::Repertoire::unicode_9) {}

  void append(std::string_view segment, Buffer<char>& out, const EncoderOptions& options) const override {
    constexpr std::size_t kShortestGap = 64;
    std::size_t begin = 0;
    std::size_t end = 0;
    const auto flush_up_to = [&](std::size_t next) {
      normalizer_.append(segment.substr(begin, end - begin), out, options.stop);
      out.append(segment.substr(end, next - end));
      begin = next;
    };
    for_each_byte_in(wide_, segment, options, [&](std::size_t at) {
      if (at > end + kShortestGap) flush_up_to(at - 1);
      end = at + size_of_char(segment[at]);
    });
    flush_up_to(segment.size());
  }

 private:
  Normalizer normalizer_;
  ByteSet wide_ = {{0xC2, 0xF4}};
};

class Prepender : public TextNormalizer {
 public:
  explicit Prepender(std::string prefix) : prefix_(std::move(prefix)) {}

  void append(std::string_view segment, Buffer<char>& out, const EncoderOptions& /*options*/) const override {
    out.append(prefix_);
    out.append(segment);
  }

 private:
  std::string prefix_;
};

class Stripper : public TextNormalizer {
 public:
  Stripper(bool left, bool right) : left_(left), right_(right) {}

  void append(std::string_view segment, Buffer<char>& out, const EncoderOptions& /*options*/) const override {
    while (left_ && space_at_start(segment) != 0) segment.remove_prefix(space_at_start(segment));
    while (right_ && space_at_end(segment) != 0) segment.remove_suffix(space_at_end(segment));
    out.append(segment);
  }

  std::size_t trace_head(std::string_view segment, std::size_t head, std::string_view result) const override {
    std::size_t stripped = 0;
    while (left_ && stripped < head && space_at_start(segment.substr(stripped)) != 0)
      stripped += space_at_start(segment.substr(stripped));
    return std::min(head - stripped, result.size());
  }

  bool may_lose_first_char() const override { return left_; }

 private:
  bool left_;
  bool right_;
};

/// Hugging Face traces a replacement back to the last character that it replaces. So it belongs to the head
/// only if all of its match does. `next_match` gives the matches in turn.
template <class NextMatch>
std::size_t trace_replacements(std::size_t head, std::size_t replacement_size, NextMatch next_match) {
  std::size_t traced = 0;
  std::size_t copied = 0;
  while (const std::optional<Regex::Match> match = next_match()) {
    if (match->end > head) return traced + std::min(match->begin, head) - copied;
    traced += match->begin - copied + replacement_size;
    copied = match->end;
  }
  return traced + head - copied;
}

class StringReplacer : public TextNormalizer {
 public:
  StringReplacer(std::string sought, std::string_view replacement)
      : sought_(std::move(sought)), replacement_(padded_copy(replacement)) {
    const auto first = static_cast<std::uint8_t>(sought_[0]);
    first_byte_ = {{first, first}};
  }

  void append(std::string_view segment, Buffer<char>& bytes, const EncoderOptions& options) const override {
    Appender out(bytes);
    const std::string_view sought = sought_;
    const std::string_view replacement = bytes_of(replacement_);
    std::size_t copied = 0;
    for_each_byte_in(first_byte_, segment, options, [&](std::size_t at) {
      if (sought.size() != 1 && (at < copied || !segment.substr(at).starts_with(sought))) return;
      out.append_padded(segment.data() + copied, at - copied);
      out.append_padded(replacement.data(), replacement.size());
      copied = at + sought.size();
    });
    out.append(segment.substr(copied));
  }

  std::size_t trace_head(std::string_view segment, std::size_t head,
                         std::string_view /*result*/) const override {
    const std::string_view near_head = segment.substr(0, head + sought_.size());
    std::size_t end = 0;
    return trace_replacements(head, replacement_.size(), [&]() -> std::optional<Regex::Match> {
      const std::size_t begin = near_head.find(sought_, end);
      if (begin == std::string_view::npos) return std::nullopt;
      end = begin + sought_.size();
      return Regex::Match{begin, end};
    });
  }

  bool may_lose_first_char() const override {
    return replacement_.empty() || size_of_char(sought_[0]) != sought_.size();
  }

 private:
  std::string sought_;
  Buffer<char> replacement_;
  ByteSet first_byte_;
};

class BlankMarker : public TextNormalizer {
 public:
  void append(std::string_view segment, Buffer<char>& bytes, const EncoderOptions& options) const override {
    Appender out(bytes);
    append_with_marks(segment, BlankRuns::kept, out, options);
  }
};

class PatternReplacer : public TextNormalizer {
 public:
  PatternReplacer(std::string_view pattern, std::string replacement)
      : regex_(pattern), replacement_(std::move(replacement)) {}

  void append(std::string_view segment, Buffer<char>& out, const EncoderOptions& options) const override {
    std::size_t copied = 0;
    for (auto match = regex_.next_match(segment, {}); match; match = regex_.next_match(segment, match)) {
      throw_if_stopped(options.stop);
      out.append(segment.substr(copied, match->begin - copied));
      out.append(replacement_);
      copied = match->end;
    }
    out.append(segment.substr(copied));
  }

  std::size_t trace_head(std::string_view segment, std::size_t head,
                         std::string_view /*result*/) const override {
    std::optional<Regex::Match> match;
    return trace_replacements(head, replacement_.size(),
                              [&] { return match = regex_.next_match(segment, match); });
  }

  bool may_lose_first_char() const override { return true; }

 private:
  Regex regex_;
  std::string replacement_;
};

/// Calls `visit` with each text's first segment in `before` and in `after`, which have the same marks.
template <class Visit>
void for_each_first_segment(const MarkedText& before, const MarkedText& after, Visit visit) {
  std::string_view rest_after = after.view();
  bool starts_text = true;
  before.for_each_segment([&](std::string_view segment, std::uint32_t mark) {
    const std::string_view result = take_marked_text(rest_after);
    if (starts_text) visit(segment, result);
    starts_text = mark == MarkedText::kEndOfText;
  });
}

std::size_t offset_in(const MarkedText& texts, std::string_view segment) {
  return static_cast<std::size_t>(segment.data() - texts.bytes.data());
}

void find_first_chars(const MarkedText& texts, FirstCharEnds& ends) {
  ends.clear();
  for_each_first_segment(texts, texts, [&](std::string_view segment, std::string_view /*same*/) {
    ends.push_back(offset_in(texts, segment) + (segment.empty() ? 0 : size_of_char(segment[0])));
  });
}

void trace_first_chars(const TextNormalizer& normalizer, const MarkedText& before, const MarkedText& after,
                       FirstCharEnds& ends) {
  auto end = ends.begin();
  for_each_first_segment(before, after, [&](std::string_view segment, std::string_view result) {
    const std::size_t head = *end - offset_in(before, segment);
    *end++ = offset_in(after, result) + (result.empty() ? 0 : normalizer.trace_head(segment, head, result));
  });
}

}  // namespace

std::size_t TextNormalizer::trace_head(std::string_view segment, std::size_t head,
                                       std::string_view result) const {
  if (head == 0) return 0;
  Buffer<char> alone;
  append(segment.substr(0, head), alone, {});
  std::size_t traced = 0;
  for (const char byte : alone) {
    if (!is_continuation(byte) && traced < result.size()) traced += size_of_char(result[traced]);
  }
  return traced;
}

void normalize_texts(const Normalizers& normalizers, MarkedText& texts, MarkedText& spare,
                     const EncoderOptions& options, FirstCharEnds* first_char_ends) {
  if (first_char_ends != nullptr) find_first_chars(texts, *first_char_ends);
  for (const SharedNormalizer& normalizer : normalizers) {
    spare.clear();
    spare.bytes.reserve(texts.bytes.size() + texts.bytes.size() / 2);  // growing would copy a long text
    try {
      texts.for_each_segment([&](std::string_view segment, std::uint32_t mark) {
        if (!segment.empty()) normalizer->append(segment, spare.bytes, options);
        spare.add("", mark);
      });
    } catch (const Error& error) {
      const auto texts_before =
          static_cast<std::uint64_t>(std::ranges::count(spare.marks, MarkedText::kEndOfText));
      throw Error(error.kind(), error.message().text, "", texts_before + 1);
    }
    if (first_char_ends != nullptr) trace_first_chars(*normalizer, texts, spare, *first_char_ends);
    std::swap(texts, spare);
  }
}

std::string normalize_text(const Normalizers& normalizers, std::string_view text) {
  if (normalizers.empty()) return std::string(text);
  MarkedText marked;
  MarkedText spare;
  marked.add(text);
  normalize_texts(normalizers, marked, spare, {});
  return {marked.bytes.data(), marked.bytes.size() - 1};
}

SharedNormalizer make_unicode_normalizer(Normalization form) {
  return std::make_shared<UnicodeNormalizer>(form);
}

SharedNormalizer make_prepender(std::string prefix) { return std::make_shared<Prepender>(std::move(prefix)); }

SharedNormalizer make_stripper(bool left, bool right) { return std::make_shared<Stripper>(left, right); }

SharedNormalizer make_string_replacer(std::string sought, std::string_view replacement) {
  if (sought.empty()) return make_pattern_replacer("", std::string(replacement));
  if (sought == " " && replacement == kSpaceMark) return std::make_shared<BlankMarker>();
  return std::make_shared<StringReplacer>(std::move(sought), replacement);
}

SharedNormalizer make_pattern_replacer(std::string_view pattern, std::string replacement) {
  return std::make_shared<PatternReplacer>(pattern, std::move(replacement));
}

}  // namespace lmprep
