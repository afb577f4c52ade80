#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.hpp"
#include "base/bytes.hpp"

namespace lmprep {

/// Neither byte occurs in UTF-8.
inline constexpr char kMarkByte = '\xFF';
inline constexpr char kRemovedByte = '\xFE';  ///< Stands for text that gives no ids.

/// Removes the next text and its mark.
inline std::string_view take_marked_text(std::string_view& texts) {
  const std::string_view text = texts.substr(0, texts.find(kMarkByte));
  texts.remove_prefix(text.size() + 1);
  return text;
}

/// Many texts in one buffer, so that short ones are scanned as fast as long ones. It is a series of
/// segments of valid UTF-8, each ended by a mark: the end of a text, or a token that was cut out.
struct MarkedText {
  static constexpr std::uint32_t kEndOfText = UINT32_MAX;

  Buffer<char> bytes;
  /// For each kMarkByte, an id or kEndOfText.
  Buffer<std::uint32_t> marks;

  std::string_view view() const { return bytes_of(bytes); }

  void add(std::string_view segment, std::uint32_t mark = kEndOfText) {
    bytes.append(segment);
    bytes.push_back(kMarkByte);
    marks.push_back(mark);
  }

  void clear() {
    bytes.clear();
    marks.clear();
  }

  template <class Visit>
  void for_each_segment(Visit visit) const {
    std::string_view rest = view();
    for (const std::uint32_t mark : marks) visit(take_marked_text(rest), mark);
  }
};

}  // namespace lmprep
