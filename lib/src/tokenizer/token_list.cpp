#include "tokenizer/token_list.hpp"

#include <array>
#include <bit>

#include "base/hash.hpp"
#include "base/utf8.hpp"

namespace lmprep {
namespace {

/// A byte that Latin-1 can print stands for itself, and the others are numbered from U+0100.
constexpr auto kCharOfByte = [] {
  std::array<char16_t, 256> chars{};
  char16_t next = 0x100;
  for (char16_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    chars[byte] = printable ? byte : next++;
  }
  return chars;
}();

constexpr auto kByteOfChar = [] {
  std::array<std::int16_t, 0x144> bytes{};
  bytes.fill(-1);
  for (std::int16_t byte = 0; byte < 256; ++byte) bytes[kCharOfByte[byte]] = byte;
  return bytes;
}();

}  // namespace

TokenList::TokenList(std::size_t capacity) : slots_(std::bit_ceil(2 * capacity + 1)) {
  spans_.reserve(capacity);
}

std::size_t TokenList::slot_of(std::string_view token) const {
  for (std::size_t slot = hash_word(token);; ++slot) {
    slot &= slots_.size() - 1;
    if (slots_[slot] == 0 || this->token(slots_[slot] - 1) == token) return slot;
  }
}

bool TokenList::add(std::string_view token, std::uint32_t id) {
  std::uint32_t& slot = slots_[slot_of(token)];
  if (token.empty() || slot != 0 || !this->token(id).empty()) return false;
  if (id >= spans_.size()) spans_.resize(id + 1);
  spans_[id] = {static_cast<std::uint32_t>(spellings_.size()), static_cast<std::uint32_t>(token.size())};
  spellings_ += token;
  slot = id + 1;
  ++count_;
  return true;
}

std::optional<std::uint32_t> TokenList::find(std::string_view token) const {
  const std::uint32_t entry = slots_[slot_of(token)];
  return entry != 0 ? std::optional(entry - 1) : std::nullopt;
}

std::string_view TokenList::token(std::uint32_t id) const {
  return id < spans_.size() ? std::string_view(spellings_.data() + spans_[id].begin, spans_[id].size) : "";
}

void append_spelling(std::string_view bytes, std::string& out) {
  for (const char byte : bytes) {
    const char16_t c = kCharOfByte[static_cast<unsigned char>(byte)];
    if (c >= 0x80) out += static_cast<char>(0xC0 | c >> 6);
    out += static_cast<char>(c >= 0x80 ? 0x80 | (c & 0x3F) : c);
  }
}

void append_spelled_bytes(std::string_view spelling, std::string& out) {
  while (!spelling.empty()) {
    const CodePoint c = first_code_point(spelling);
    if (c.value < kByteOfChar.size() && kByteOfChar[c.value] >= 0) {
      out += static_cast<char>(kByteOfChar[c.value]);
    } else {
      out += spelling.substr(0, c.size);
    }
    spelling.remove_prefix(c.size);
  }
}

}  // namespace lmprep
