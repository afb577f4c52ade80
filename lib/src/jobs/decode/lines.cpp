#include "jobs/decode/lines.hpp"

#include <algorithm>
#include <span>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "text/json_string.hpp"
#include "tokenizer/decoders.hpp"

namespace lmprep {
namespace {

/// Ids from another source may end within a character, which becomes U+FFFD.
void append_decoded_json(std::string_view bytes, bool escapes_marks, std::string& out) {
  if (!is_utf8(bytes)) return append_decoded_json(with_valid_utf8(std::string(bytes)), escapes_marks, out);
  constexpr std::string_view kStartOfMarks = "\xE2\x9F";
  if (!escapes_marks || bytes.find(kStartOfMarks) == std::string_view::npos)
    return append_json_characters(bytes, out);
  std::string escaped;
  append_json_characters(bytes, escaped);
  replace_all(escaped, "\u27E6", "\\u27e6");
  replace_all(escaped, "\u27E7", "\\u27e7");
  out += escaped;
}

}  // namespace

void LineFormatter::append_lines(const TextBatch& batch, std::string& out) const {
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    if (style_ == LineStyle::json) {
      append_json_line(batch, row, out);
      continue;
    }
    for (std::size_t number = 0; number < batch.texts_in(row); ++number) {
      append_text(batch.text(row, number), out);
      const bool ends_line = style_ == LineStyle::plain || number + 1 == batch.texts_in(row);
      out += ends_line ? '\n' : '\t';
    }
  }
}

// Megatron stores an empty text as a document without a sequence.
void LineFormatter::append_json_line(const TextBatch& batch, std::size_t row, std::string& out) const {
  const std::size_t texts = batch.texts_in(row);
  out += texts > 1 ? R"({"text": [")" : R"({"text": ")";
  for (std::size_t number = 0; number < texts; ++number) {
    if (number != 0) out += R"(", ")";
    append_text(batch.text(row, number), out);
  }
  out += texts > 1 ? "\"]" : "\"";
  if (options_.origins) append_json_members(batch.tag(row), out.append(", "));
  out += "}\n";
}

void LineFormatter::append_text(const TextBatch::Text& text, std::string& out) const {
  text.for_each_part([&](std::string_view bytes, bool is_trained) {
    if (is_trained) out += options_.trained_begin;
    append_escaped(bytes, out);
    if (is_trained) out += options_.trained_end;
  });
}

void LineFormatter::append_escaped(std::string_view bytes, std::string& out) const {
  if (style_ == LineStyle::json) return append_decoded_json(bytes, has_marks_, out);
  out += bytes;
  // A tokenizer's ids can spell a tab, which would pass for the end of a side.
  if (style_ == LineStyle::pairs) std::ranges::replace(std::span(out).last(bytes.size()), '\t', ' ');
}

}  // namespace lmprep
