// The decoder agrees with a plain reading of Snappy's format, on what it accepts and on the bytes.
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <vector>

#include "fuzz.hpp"
#include "io/compression/snappy.hpp"

namespace {

using Bytes = std::vector<std::uint8_t>;

std::optional<Bytes> decode_plainly(const Bytes& block) try {
  std::size_t at = 0;
  const auto take = [&](std::size_t count) {
    std::size_t number = 0;
    for (std::size_t i = 0; i < count; ++i) number |= std::size_t{block.at(at++)} << 8 * i;
    return number;
  };
  std::size_t size = 0;
  for (std::size_t byte = 0x80; byte >= 0x80;) {
    if (at == 5) return std::nullopt;
    byte = take(1);
    size |= byte % 0x80 << 7 * (at - 1);
  }
  Bytes out;
  while (at < block.size()) {
    const std::size_t tag = take(1);
    if (tag % 4 == 0) {
      const std::size_t length = 1 + (tag / 4 < 60 ? tag / 4 : take(tag / 4 - 59));
      for (std::size_t i = 0; i < length; ++i) out.push_back(block.at(at++));
      continue;
    }
    const std::size_t length = tag % 4 == 1 ? 4 + tag / 4 % 8 : 1 + tag / 4;
    const std::size_t distance = tag % 4 == 1 ? tag / 32 * 256 + take(1) : take(tag % 4 == 2 ? 2 : 4);
    if (distance == 0 || distance > out.size()) return std::nullopt;
    for (std::size_t i = 0; i < length; ++i) out.push_back(out[out.size() - distance]);
  }
  return out.size() == size ? std::optional(out) : std::nullopt;
} catch (const std::out_of_range&) {
  return std::nullopt;
}

}  // namespace

void fuzz(std::string_view input) {
  const Bytes block(input.begin(), input.end());
  lmprep::SnappyDecoder decoder(block);
  const std::optional<std::size_t> size = decoder.read_size();
  Bytes out(size.value_or(0));
  const bool is_sound = size && decoder.decode(out);
  const std::optional<Bytes> expected = decode_plainly(block);
  expect(is_sound == expected.has_value(), "both accept the block, or neither");
  expect(!is_sound || out == expected, "the bytes are the same");
}
