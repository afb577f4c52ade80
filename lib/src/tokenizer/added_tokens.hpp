#pragma once

#include <span>
#include <string>
#include <vector>

#include "tokenizer/encoding.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {

/// A token that is cut out of the text before the rest is split.
struct AddedToken {
  std::string content;
  std::uint32_t id = 0;
  bool special = false;
  bool normalized = false;  ///< It is sought after normalization, not before.
  bool takes_spaces_before = false;
  bool takes_spaces_after = false;
  bool single_word = false;  ///< It counts only where no character of a word touches it.

  bool operator==(const AddedToken&) const = default;
};

/// Finds added tokens as Hugging Face does: the leftmost first, and of those the longest. Thread-safe.
class AddedTokenFinder {
 public:
  AddedTokenFinder() = default;
  explicit AddedTokenFinder(std::vector<AddedToken> tokens);

  /// If `text` holds any, sets `out` to it with a mark in the place of each, and returns true. The
  /// `offsets`, which ascend, then move with the bytes that they point at.
  bool cut_out(const MarkedText& text, MarkedText& out, const EncoderOptions& options,
               std::span<std::size_t> offsets = {}) const;
  /// Whether some token can lie within the spaces that the token before it took, and so give no id.
  bool may_swallow_tokens() const;

 private:
  const AddedToken* longest_at_start(std::string_view text) const;

  /// Sorted by content.
  std::vector<AddedToken> tokens_;
  std::vector<BytePair> starts_;
};

}  // namespace lmprep
