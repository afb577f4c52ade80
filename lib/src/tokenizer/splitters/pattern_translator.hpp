// Hugging Face's own engine is Oniguruma, which would need no translation. But PCRE2's compiled patterns are
// up to three times as fast, and a translation can follow Unicode 16 whatever version the system's library
// has.
#pragma once

#include <string>
#include <string_view>

#include "tokenizer/splitters/regex.hpp"

namespace lmprep {

/// Spells out what PCRE2 would read otherwise than the pattern's own engine. What it cannot, it refuses.
std::string translate_for_pcre2(std::string_view pattern, Regex::Dialect dialect);

}  // namespace lmprep
