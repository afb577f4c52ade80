#pragma once

#include <string>
#include <string_view>

#include "tokenizer/splitters/regex.hpp"

namespace lmprep {

/// Spells out what PCRE2 would read otherwise than the pattern's own engine. What it cannot, it refuses.
std::string translate_for_pcre2(std::string_view pattern, Regex::Dialect dialect);

}  // namespace lmprep
