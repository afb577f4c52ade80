#pragma once

#include <optional>
#include <string_view>

#include "text/separators.hpp"

namespace lmprep {

/// take_line() for a whole chunk, at the speed of memchr() if it has no CR.
class LineReader {
 public:
  explicit LineReader(std::string_view text)
      : rest_(text), has_cr_(text.find('\r') != std::string_view::npos) {}

  bool done() const { return rest_.empty(); }
  /// How many have been taken.
  std::size_t count() const { return count_; }
  /// The index of the first line that a CR ended alone.
  std::optional<std::size_t> first_lone_cr() const { return first_lone_cr_; }

  std::string_view next() {
    ++count_;
    if (has_cr_) {
      const std::string_view line = take_line(rest_);
      if (*std::prev(rest_.data()) == '\r' && !first_lone_cr_) first_lone_cr_ = count_ - 1;
      return line;
    }
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    return line;
  }

 private:
  std::string_view rest_;
  bool has_cr_;
  std::size_t count_ = 0;
  std::optional<std::size_t> first_lone_cr_;
};

}  // namespace lmprep
