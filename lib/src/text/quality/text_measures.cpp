#include "text/quality/text_measures.hpp"

#include <algorithm>
#include <array>
#include <bitset>

#include "base/utf8.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLongestShortLine = 30;
constexpr std::array<std::string_view, 8> kStopWords = {"the", "be",   "to",   "of",
                                                        "and", "that", "have", "with"};

/// The length of the line break that `text` starts with, or 0.
std::size_t line_break_at_start(std::string_view text) {
  constexpr std::array<std::string_view, 11> kBreaks = {"\n",   "\r\n", "\r",     "\v",     "\f",    "\x1C",
                                                        "\x1D", "\x1E", "\u0085", "\u2028", "\u2029"};
  const auto* const found =
      std::ranges::find_if(kBreaks, [&](std::string_view own) { return text.starts_with(own); });
  return found == kBreaks.end() ? 0 : found->size();
}

std::string_view take_unicode_line(std::string_view& text) {
  std::size_t size = 0;
  std::size_t ending = 0;
  for (; size < text.size(); ++size) {
    const auto byte = static_cast<unsigned char>(text[size]);
    if (byte >= 0x20 && byte != 0xC2 && byte != 0xE2) continue;
    ending = line_break_at_start(text.substr(size));
    if (ending != 0) break;
  }
  const std::string_view line = text.substr(0, size);
  text.remove_prefix(size + ending);
  return line;
}

bool ends_a_sentence(std::string_view line) {
  std::size_t last = line.size() - 1;
  while (last != 0 && (line[last] & 0xC0) == 0x80) --last;
  return class_of_character(first_code_point(line.substr(last)).value).ends_sentence;
}

}  // namespace

void TextMeasures::reset(std::string_view text) {
  text_ = text;
  characters_ = count_characters(text);
  known_ = Known();
}

std::size_t TextMeasures::occurrences(std::string_view sought) const {
  std::size_t count = 0;
  for (std::size_t at = text_.find(sought); at != std::string_view::npos;
       at = text_.find(sought, at + sought.size()))
    ++count;
  return count;
}

TextMeasures::Pieces TextMeasures::cut_at_line_feeds(std::string_view text, std::string_view fewest) {
  pieces_.clear();
  for (std::size_t end = text.find(fewest); end != std::string_view::npos; end = text.find(fewest)) {
    pieces_.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of('\n', end), text.size()));
  }
  pieces_.push_back(text);
  return {pieces_.size(), repetition_.copies_among(pieces_)};
}

const TextMeasures::Pieces& TextMeasures::paragraphs() {
  if (!known_.paragraphs) known_.paragraphs = cut_at_line_feeds(trim_start(trim_end(text_)), "\n\n");
  return *known_.paragraphs;
}

const TextMeasures::Pieces& TextMeasures::lines() {
  if (!known_.lines) known_.lines = cut_at_line_feeds(text_, "\n");
  return *known_.lines;
}

const TextMeasures::LineShapes& TextMeasures::line_shapes() {
  if (known_.line_shapes) return *known_.line_shapes;
  LineShapes shapes;
  for (std::string_view rest = text_; !rest.empty(); ++shapes.count) {
    const std::string_view line = trim_start(trim_end(take_unicode_line(rest)));
    shapes.bullets += line.starts_with('-') || line.starts_with("•") ? 1 : 0;
    shapes.ellipses += line.ends_with("...") || line.ends_with("…") ? 1 : 0;
  }
  return known_.line_shapes.emplace(shapes);
}

const TextMeasures::FilledLines& TextMeasures::filled_lines() {
  if (known_.filled_lines) return *known_.filled_lines;
  FilledLines filled;
  pieces_.clear();
  for (std::size_t begin = 0; begin < text_.size();) {
    const std::string_view line = text_.substr(begin, text_.find('\n', begin) - begin);
    begin += line.size() + 1;
    if (trim_start(line).empty()) continue;
    pieces_.push_back(line);
    filled.sentence_ends += ends_a_sentence(line) ? 1 : 0;
    filled.short_lines += count_characters(line) <= kLongestShortLine ? 1 : 0;
  }
  filled.count = pieces_.size();
  filled.copied_characters = repetition_.copies_among(pieces_).characters;
  return known_.filled_lines.emplace(filled);
}

std::span<const TextWord> TextMeasures::word_list() {
  if (!known_.word_list) known_.word_list = splitter_.split(text_);
  return *known_.word_list;
}

const TextMeasures::Words& TextMeasures::words() {
  if (known_.words) return *known_.words;
  Words counts{word_list().size()};
  for (const TextWord& word : word_list()) {
    counts.with_letter += word.has_letter ? 1 : 0;
    counts.proper += word.is_punctuation ? 0 : 1;
    counts.proper_characters += word.is_punctuation ? 0 : word.characters;
  }
  return known_.words.emplace(counts);
}

std::size_t TextMeasures::stop_words() {
  std::bitset<kStopWords.size()> found;
  for (const TextWord& word : word_list()) {
    const auto* const stop_word = std::ranges::find(kStopWords, word.text);
    if (stop_word != kStopWords.end()) found.set(static_cast<std::size_t>(stop_word - kStopWords.begin()));
  }
  return found.count();
}

Repetition& TextMeasures::word_runs() {
  if (!known_.word_runs) repetition_.set_words(word_list());
  known_.word_runs = true;
  return repetition_;
}

}  // namespace lmprep
