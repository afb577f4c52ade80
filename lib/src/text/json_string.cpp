#include "text/json_string.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

/// How a byte is written. It is copied whole.
struct JsonSpelling {
  std::array<char, 7> text;
  std::uint8_t size;
};

constexpr auto kJsonSpellings = [] {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<JsonSpelling, 256> all{};
  for (std::size_t byte = 0; byte < all.size(); ++byte) all[byte] = {{static_cast<char>(byte)}, 1};
  for (std::size_t byte = 0; byte < ' '; ++byte)
    all[byte] = {{'\\', 'u', '0', '0', kDigits[byte / 16], kDigits[byte % 16]}, 6};
  all['\n'] = {{'\\', 'n'}, 2};
  all['\r'] = {{'\\', 'r'}, 2};
  all['\t'] = {{'\\', 't'}, 2};
  all['"'] = {{'\\', '"'}, 2};
  all['\\'] = {{'\\', '\\'}, 2};
  return all;
}();

/// The compiler gives this the vectors that every CPU of its kind has.
using SixteenBytes = std::uint8_t __attribute__((vector_size(16)));

/// How many of the next 16 bytes come before the first that needs an escape.
std::size_t count_plain_json_bytes(const char* text) {
  const auto bytes = load<SixteenBytes>(text);
  const auto needs_escape = (bytes < ' ') | (bytes == '"') | (bytes == '\\');
  const auto [low, high] = load<std::array<std::uint64_t, 2>>(&needs_escape);
  if ((low | high) == 0) return sizeof bytes;
  return static_cast<std::size_t>(low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
}

}  // namespace

// The result is gathered on the stack, where a copy may take more than is kept.
void append_json_characters(std::string_view text, std::string& out) {
  constexpr std::size_t kSliceBytes = 2 * kKiB;
  constexpr std::size_t kStep = sizeof(SixteenBytes);
  std::array<char, 6 * kSliceBytes + kStep> block;  // NOLINT: written before read
  for (std::size_t begin = 0; begin < text.size(); begin += kSliceBytes) {
    const std::string_view slice = text.substr(begin, kSliceBytes);
    std::size_t filled = 0;
    for (std::size_t at = 0; at < slice.size();) {
      if (at + kStep <= slice.size()) {
        std::memcpy(&block[filled], &slice[at], kStep);
        const std::size_t plain = count_plain_json_bytes(&slice[at]);
        filled += plain;
        at += plain;
        if (plain == kStep) continue;
      }
      const JsonSpelling& spelling = kJsonSpellings[static_cast<unsigned char>(slice[at++])];
      std::memcpy(&block[filled], &spelling, sizeof spelling);
      filled += spelling.size;
    }
    out.append(block.data(), filled);
  }
}

void append_json_string(std::string_view text, std::string& out) {
  out += '"';
  append_json_characters(text, out);
  out += '"';
}

}  // namespace lmprep
