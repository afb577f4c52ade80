// What all users of PCRE2 need.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lmprep/error.hpp"

namespace lmprep {

/// For UTF-8, with Unicode's classes. If it is invalid, this throws an error of that kind, which shows the
/// pattern as it was `written`.
std::shared_ptr<pcre2_code> compile_pcre2(std::string_view pattern, std::uint32_t options,
                                          std::string_view written, ErrorKind kind);

/// What one thread needs to match.
class Pcre2Matcher {
 public:
  Pcre2Matcher();

  /// For limits, which stay as they are set.
  pcre2_match_context* context() { return context_.get(); }
  /// Returns PCRE2's status. The text must be valid.
  int match(const pcre2_code* code, std::string_view text, std::size_t from, std::uint32_t options = 0);
  const PCRE2_SIZE* bounds() const { return pcre2_get_ovector_pointer(match_.get()); }

 private:
  std::shared_ptr<pcre2_match_data> match_;
  std::shared_ptr<pcre2_match_context> context_;
  /// Few patterns outgrow the thread's own stack.
  std::shared_ptr<pcre2_jit_stack> stack_;
};

}  // namespace lmprep
