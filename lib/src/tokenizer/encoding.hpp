// What all parts of a tokenizer are given, and what they give.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "base/buffer.hpp"
#include "base/kernel.hpp"

namespace lmprep {

struct EncoderOptions {
  Kernel kernel = Kernel::portable;
  /// Encoders of one tokenizer that live at the same time share a cache, of the size that the first asks for.
  std::size_t cache_bytes = 0;
  /// Whether `<|endoftext|>` in a text is that token, or thirteen characters like any others. If
  /// unset, as in the tokenizer's own library.
  std::optional<bool> finds_special_tokens = {};
  /// Obeyed within a long text too.
  std::stop_token stop = {};
  /// The most that one piece of text may take while it is encoded.
  std::uint64_t memory_bytes = UINT64_MAX;
  /// Whether the texts were written with token_breaks.hpp. Only for a tokenizer that has a blueprint.
  bool has_breaks = false;
};

/// For each text in a buffer, the offset at which all that stands for its first character ends.
///
/// Metaspace's scheme `first` marks each piece that Hugging Face traces back to that character. Behind a
/// normalizer, that may be no piece, as when spaces were stripped, or several, as when `½` became `1⁄2`.
using FirstCharEnds = std::vector<std::size_t>;

/// The ids of several texts.
struct EncodedTexts {
  Buffer<std::uint32_t> ids;
  /// For each text, the number of ids before its end.
  Buffer<std::uint32_t> ends;

  std::span<const std::uint32_t> of(std::size_t text) const {
    return {ids.data() + (text == 0 ? 0 : ends[text - 1]), ids.data() + ends[text]};
  }
};

}  // namespace lmprep
