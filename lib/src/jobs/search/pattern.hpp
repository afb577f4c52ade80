#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace lmprep {

/// What a search looks for. Thread-safe.
class SearchPattern {
 public:
  struct Found {
    std::uint64_t count = 0;
    std::string_view first = {};  ///< Lies in the text.
  };

  /// `text` must not be empty.
  static SearchPattern of_text(std::string text, bool ignores_case);
  /// Throws if the pattern is invalid, and then shows it as the user has `written` it.
  static SearchPattern of_regex(std::string_view pattern, bool ignores_case, std::string_view written);

  /// Counts up to `most` matches that do not overlap, as Python's finditer() does. The text must be UTF-8.
  /// Throws if a regular expression takes far longer than the text's size warrants.
  Found find(std::string_view text, std::uint64_t most, const std::stop_token& stop) const;

 private:
  SearchPattern() = default;

  Found find_bytes(std::string_view text, std::uint64_t most) const;
  Found find_regex(std::string_view text, std::uint64_t most, const std::stop_token& stop) const;
  std::size_t end_of_window(std::string_view text, std::size_t from) const;

  std::string bytes_;
  std::shared_ptr<pcre2_real_code_8> code_;  ///< Null if the bytes are sought.
  /// Where PCRE2 has found that a match can begin.
  enum class Starts { anywhere, at_lines, at_once } starts_ = Starts::anywhere;
};

}  // namespace lmprep
