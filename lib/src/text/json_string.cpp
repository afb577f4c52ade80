#include "text/json_string.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lmprep {

void append_json_characters(std::string_view text, std::string& out) {
  const auto needs_escape = [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; };
  while (true) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if(text, needs_escape) - text.begin());
    out += text.substr(0, plain);
    if (plain == text.size()) return;
    const char byte = text[plain];
    if (byte == '\n') {
      out += "\\n";
    } else if (byte < ' ') {
      out += fmt::format("\\u{:04x}", int{byte});
    } else {
      out += {'\\', byte};
    }
    text.remove_prefix(plain + 1);
  }
}

void append_json_string(std::string_view text, std::string& out) {
  out += '"';
  append_json_characters(text, out);
  out += '"';
}

}  // namespace lmprep
