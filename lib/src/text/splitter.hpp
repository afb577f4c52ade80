#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.hpp"
#include "base/kernel.hpp"

namespace lmprep {

/// Fills the padding after a text with spaces, as Splitter needs.
inline void pad_with_spaces(Buffer<char>& text) {
  text.reserve(text.size());
  std::memset(text.end(), ' ', kPadding);
}

/// Finds words and line ends with SIMD, in batches small enough to stay in the core's caches.
class Splitter {
 public:
  static constexpr std::size_t kBatchBytes = 16384;

  /// What a kernel carries from one 64-byte block to the next.
  struct State {
    std::uint64_t in_word = 0;         ///< 1 if the last byte was part of a word.
    std::uint64_t separator_tail = 0;  ///< Bytes of a multi-byte separator that reach into this block.
    std::uint32_t words_begun = 0;
    std::uint32_t* edges = nullptr;      ///< Where the next word's begin or end goes.
    std::uint32_t* line_ends = nullptr;  ///< Where the next line's end goes.
    std::uint32_t* first_lone_cr = nullptr;
  };

  /// `text` is under 4 GiB and padded with spaces. For each line end, `line_ends` gets the number
  /// of words before it.
  Splitter(Kernel kernel, std::string_view text, Buffer<std::uint32_t>& line_ends);

  bool done() const { return position_ > text_.size(); }
  /// The next words, as offsets into the text: begin, end, begin, end. There may be none.
  std::span<const std::uint32_t> next_batch();
  /// The index in `line_ends` of the first line that a CR ends alone.
  std::optional<std::size_t> first_lone_cr() const { return first_lone_cr_; }

 private:
  void (*split_blocks_)(const char* text, std::uint32_t begin, std::uint32_t end, State& state);
  std::string_view text_;
  Buffer<std::uint32_t>& line_ends_;
  std::size_t position_ = 0;
  State state_;
  std::uint32_t open_word_ = 0;
  std::optional<std::size_t> first_lone_cr_;
  alignas(64) std::array<std::uint32_t, kBatchBytes + 32> edges_;
};

}  // namespace lmprep
