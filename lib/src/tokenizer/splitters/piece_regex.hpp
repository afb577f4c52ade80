#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "text/marked_text.hpp"
#include "tokenizer/splitters/piece_starts.hpp"

struct pcre2_real_code_8;

namespace lmprep {

/// Splits by any pattern of a `tokenizer.json`. Thread-safe.
class PieceRegex {
 public:
  /// What gives no ids.
  enum class Removes { nothing, matches, gaps };

  /// `pattern` is in Oniguruma's syntax. Throws, without a path, for what PCRE2 might read otherwise.
  explicit PieceRegex(std::string_view pattern, Removes removes = Removes::nothing);

  /// Splits each piece further, at both ends of each match. An Error's line is the number, from 1,
  /// of the text on which the pattern gave up.
  void split(MarkedText& text, PieceStarts& starts) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
  Removes removes_;
};

/// A pattern that matches this very text.
std::string literal_pattern(std::string_view text);

/// Makes each segment and each mark one piece.
void split_at_marks(const MarkedText& text, PieceStarts& starts);

}  // namespace lmprep
