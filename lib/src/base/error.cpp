#include "lmprep/error.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"

namespace lmprep {
namespace {

bool steers_terminal(char32_t c) {
  const bool control = c < 0x20 || (c >= 0x7F && c < 0xA0);
  const bool line_or_direction = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return control || line_or_direction || c == 0xFEFF;
}

}  // namespace

Error::Error(ErrorKind kind, std::string text, std::string path, std::uint64_t line)
    : std::runtime_error(to_string({text, path, line})),
      kind_(kind),
      message_{std::move(text), std::move(path), line} {}

std::string to_string(const Message& message, std::string_view severity) {
  std::string out = message.path;
  if (message.line != 0) out += fmt::format("{}{}", out.empty() ? "line " : ":", message.line);
  if (!out.empty()) out += ": ";
  if (!severity.empty()) out += fmt::format("{}: ", severity);
  return printable(out + message.text);
}

std::string printable(std::string_view bytes) {
  std::string out;
  while (!bytes.empty()) {
    const CodePoint c = first_code_point(bytes);
    if (!c.valid) {
      for (const char byte : bytes.substr(0, c.size)) out += fmt::format("\\x{:02X}", byte & 0xFF);
    } else if (steers_terminal(c.value)) {
      const auto value = static_cast<std::uint32_t>(c.value);
      out += value < 0x80 ? fmt::format("\\x{:02X}", value) : fmt::format("\\u{:04X}", value);
    } else {
      out += bytes.substr(0, c.size);
    }
    bytes.remove_prefix(c.size);
  }
  return out;
}

}  // namespace lmprep
