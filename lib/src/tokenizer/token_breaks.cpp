#include "tokenizer/token_breaks.hpp"

#include "base/utf8.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kTokenBreak = "\xEF\xB7\x90";

}  // namespace

void append_unbroken(std::string_view text, std::string& out) {
  for (std::size_t at = 0; (at = text.find(kTokenBreak)) != std::string_view::npos;) {
    const std::size_t end = at + kTokenBreak.size();
    out.append(text.substr(0, end)).append(kTokenBreak);
    text.remove_prefix(end);
  }
  out += text;
}

void append_broken(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const std::size_t size = first_code_point(text).size;
    append_unbroken(text.substr(0, size), out);
    text.remove_prefix(size);
    if (!text.empty() && !text.starts_with(kTokenBreak)) out += kTokenBreak;
  }
}

void drop_breaks(MarkedText& texts) {
  const std::string_view bytes = texts.view();
  std::size_t kept = bytes.find(kTokenBreak);
  if (kept == std::string_view::npos) return;
  for (std::size_t at = kept; at < bytes.size();) {
    std::size_t size = 1;
    if (bytes.substr(at).starts_with(kTokenBreak)) {
      at += kTokenBreak.size();
      size = bytes.substr(at).starts_with(kTokenBreak) ? kTokenBreak.size() : 0;
    }
    for (; size != 0; --size) texts.bytes[kept++] = bytes[at++];
  }
  texts.bytes.resize(kept);
}

}  // namespace lmprep
