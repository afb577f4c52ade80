#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace lmprep {

/// One compression library's streaming decoder. It verifies the checksums that a stream has:
/// zstd and xz can be written without any.
class Decoder {
 public:
  struct Step {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    bool member_ended = false;  ///< A further step starts the next member.
    const char* damage = nullptr;
  };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// `in` is empty at the end of the input. Both sizes fit 32 bits.
  virtual Step step(std::string_view in, std::span<char> out) = 0;
  virtual std::uint64_t window_bytes() const = 0;
};

struct Codec {
  std::string_view name;
  std::array<std::string_view, 2> suffixes;
  bool (*recognises)(std::string_view head);
  std::unique_ptr<Decoder> (*make_decoder)();
};

/// Bytes enough to recognise any codec.
inline constexpr std::size_t kCodecMagicBytes = 10;

std::span<const Codec> codecs();

/// BGZF's blocks are gzip members whose one extra field, "BC", holds their size less one.
inline constexpr std::string_view kBgzfMagic = "\x1F\x8B\x08\x04";
inline constexpr std::size_t kBgzfHeaderBytes = 18;
bool is_bgzf_block(std::string_view header);

}  // namespace lmprep
