#include "lmprep/shell.hpp"

#include <fmt/core.h>

#include "lmprep/error.hpp"

namespace lmprep {

std::string shell_quote(std::string_view word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return std::string(word);
  const bool in_hex = printable(word) != word;
  std::string quoted = in_hex ? "$'" : "'";
  for (const char c : word) {
    if (in_hex && c != ' ' && kPlain.find(c) == std::string_view::npos) {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      quoted += c == '\'' ? "'\\''" : std::string(1, c);
    }
  }
  return quoted + "'";
}

}  // namespace lmprep
