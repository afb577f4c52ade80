#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace lmprep {

/// A pattern from a tokenizer's files, matched by PCRE2. Thread-safe.
class Regex {
 public:
  enum class Dialect {
    oniguruma,  ///< In `tokenizer.json`.
    rust,       ///< In tiktoken.
  };
  struct Match {
    std::size_t begin;
    std::size_t end;
  };

  /// Throws, without a path, for what PCRE2 might read otherwise.
  explicit Regex(std::string_view pattern, Dialect dialect = Dialect::oniguruma);

  /// The first match, or that after `last`. An empty one where `last` ends does not count.
  std::optional<Match> next_match(std::string_view text, const std::optional<Match>& last) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

/// A pattern that matches this very text.
std::string literal_pattern(std::string_view text);

}  // namespace lmprep
