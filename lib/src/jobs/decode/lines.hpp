// The lines that decode prints.
#pragma once

#include <string>

#include "lmprep/examine.hpp"
#include "rows/text/text_batch.hpp"

namespace lmprep {

enum class LineStyle {
  plain,  ///< A line for each text.
  pairs,  ///< A line for each row, with a tab between its sides.
  json,   ///< `{"text": ...}` for each row, with a list if it has several texts.
};

/// Thread-safe. The options must outlive it.
class LineFormatter {
 public:
  /// With `has_marks`, JSON escapes a text's own brackets, so that they cannot pass for marks.
  LineFormatter(LineStyle style, const DecodeOptions& options, bool has_marks)
      : style_(style), options_(options), has_marks_(has_marks) {}

  void append_lines(const TextBatch& batch, std::string& out) const;
  /// With its marks, and as the style needs it within a line.
  void append_text(const TextBatch::Text& text, std::string& out) const;

 private:
  void append_json_line(const TextBatch& batch, std::size_t row, std::string& out) const;
  void append_escaped(std::string_view bytes, std::string& out) const;

  LineStyle style_;
  const DecodeOptions& options_;
  bool has_marks_;
};

}  // namespace lmprep
