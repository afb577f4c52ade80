#include "tokenizer/token_list.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "base/prefetch.hpp"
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

/// Short tokens of one size have equal keys only if they are equal: the loads overlap and miss no byte.
std::uint64_t key_of_token(std::string_view token) {
  const std::size_t size = token.size();
  if (size > 16) return hash_word(token);
  if (size > 8)
    return load<std::uint64_t>(token.data()) * 0xC2B2AE3D27D4EB4F + load<std::uint64_t>(&token[size - 8]);
  if (size >= 4)
    return load<std::uint32_t>(token.data()) | std::uint64_t{load<std::uint32_t>(&token[size - 4])} << 32;
  if (size == 0) return 0;
  return (token[0] & 0xFFU) | (token[size / 2] & 0xFFU) << 8 | (token[size - 1] & 0xFFU) << 16;
}

std::size_t hash_of_token(std::string_view token, std::uint64_t key) {
  const std::uint64_t mixed = (key + token.size()) * 0x9E3779B97F4A7C15;
  return (mixed ^ mixed >> 32) * 0xC2B2AE3D27D4EB4F >> 32;
}

}  // namespace

TokenList::TokenList(std::size_t capacity)
    : slot_count_(std::bit_ceil(2 * capacity + 1)),
      slots_(slot_count_ * sizeof(Slot)),
      filter_(4 * slot_count_) {
  spans_.reserve(capacity);
  spellings_.reserve(10 * capacity);
}

TokenList::Slot& TokenList::slot_of(std::string_view token, std::uint64_t key) const {
  for (std::size_t at = hash_of_token(token, key);; ++at) {
    Slot& slot = slots_.as<Slot>()[at & (slot_count_ - 1)];
    if (slot.id_plus_one == 0) return slot;
    const bool same_key = slot.key == key && slot.size == token.size();
    if (same_key && (token.size() <= 8 || this->token(slot.id_plus_one - 1) == token)) return slot;
  }
}

std::size_t TokenList::filter_bit_of(std::string_view token, std::uint64_t key) const {
  return hash_of_token(token, key) & (4 * slot_count_ - 1);
}

bool TokenList::add(std::string_view token, std::uint32_t id) {
  const std::uint64_t key = key_of_token(token);
  Slot& slot = slot_of(token, key);
  const bool is_new = slot.id_plus_one == 0;
  const auto size = static_cast<std::uint32_t>(token.size());
  if (id >= spans_.size()) spans_.resize(id + 1);
  spans_[id] = {static_cast<std::uint32_t>(spellings_.size()), size};
  spellings_.append(token);
  slot = {key, size, id + 1};
  filter_[filter_bit_of(token, key)] = true;
  ++count_;
  longest_ = std::max(longest_, token.size());
  return is_new;
}

[[gnu::flatten]] std::uint32_t TokenList::id_of(std::string_view token) const {
  if (token.size() > longest_) return kNoToken;
  const std::uint64_t key = key_of_token(token);
  if (!filter_[filter_bit_of(token, key)]) return kNoToken;
  return (slot_of(token, key).id_plus_one - 1) & kNoToken;
}

[[gnu::flatten]] void TokenList::prefetch(std::string_view token) const {
  prefetch_line(slots_.as<Slot>() + (hash_of_token(token, key_of_token(token)) & (slot_count_ - 1)));
}

std::optional<std::uint32_t> TokenList::find(std::string_view token) const {
  const std::uint32_t id = id_of(token);
  return id != kNoToken ? std::optional(id) : std::nullopt;
}

std::string byte_token(unsigned char byte) { return fmt::format("<0x{:02X}>", byte); }

std::optional<char> byte_of_token(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  unsigned char byte = 0;
  const bool is_number = std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5];
  return is_number ? std::optional(static_cast<char>(byte)) : std::nullopt;
}

ByteFallback::ByteFallback(const TokenList& tokens) {
  for (unsigned byte = 0; byte < ids_.size(); ++byte)
    ids_[byte] = tokens.id_of(byte_token(static_cast<unsigned char>(byte)));
}

bool ByteFallback::covers(std::string_view bytes) const {
  return std::ranges::none_of(bytes, [&](char byte) { return id_of(byte) == kNoToken; });
}

std::uint32_t* ByteFallback::write(std::string_view bytes, std::uint32_t* out) const {
  for (const char byte : bytes) *out++ = id_of(byte);
  return out;
}

void append_spelling(std::string_view bytes, std::string& out) {
  for (const char byte : bytes) {
    const char16_t c = kCharOfByte[static_cast<unsigned char>(byte)];
    if (c >= 0x80) out += static_cast<char>(0xC0 | c >> 6);
    out += static_cast<char>(c >= 0x80 ? 0x80 | (c & 0x3F) : c);
  }
}

void append_spelled_bytes(std::string_view spelling, std::string& out) {
  const std::size_t start = out.size();
  for (std::string_view rest = spelling; !rest.empty();) {
    const auto lead = static_cast<unsigned char>(rest.front());
    const CodePoint c = lead < 0x80 ? CodePoint{lead, 1, true} : first_code_point(rest);
    if (c.value >= kByteOfChar.size() || kByteOfChar[c.value] < 0) {
      out.resize(start);
      out += spelling;
      return;
    }
    out += static_cast<char>(kByteOfChar[c.value]);
    rest.remove_prefix(c.size);
  }
}

}  // namespace lmprep
