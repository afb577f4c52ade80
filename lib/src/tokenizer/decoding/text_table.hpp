#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/pages.hpp"

namespace lmprep {

/// Where a token stands in its text. Only the two ends may be decoded otherwise than the rest.
struct TokenPlace {
  bool is_first = false;
  bool is_last = false;
};

struct TokenText {
  /// The token after this one still counts as the first.
  static constexpr unsigned kKeepsStart = 1;
  /// A table's owner may give this and the next three bits a meaning.
  static constexpr unsigned kFirstOwnFlag = 2;

  std::string bytes;
  unsigned flags = 0;
};

struct TextTableShape {
  /// The texts of larger ids are asked for each time.
  std::size_t ids = 0;
  /// The ends at which a token's text may differ.
  TokenPlace special_ends = {};
  /// How many neighbours are asked for together, for an owner who finds them faster in order.
  std::uint32_t ids_at_once = 1;
};

/// Remembers the text of each id at each place, so that decoding a token is one copy of 16 bytes.
///
/// A text is asked for when it is first needed, so a few rows cost nothing like a whole vocabulary. It takes
/// no lock, and so is safe for threads and across a fork: two threads that meet the same new id both store
/// its text, and either entry will do.
class TextTable {
 public:
  using Spell = std::function<TokenText(std::uint32_t id, TokenPlace place)>;

  TextTable(const TextTableShape& shape, Spell spell);

  /// Returns all flags that any of the texts has.
  unsigned append(std::span<const std::uint32_t> ids, std::string& out) const;
  /// The same as if each stood at that place, which may be at special ends only.
  unsigned append_at(TokenPlace place, std::span<const std::uint32_t> ids, std::string& out) const;

 private:
  struct Entry;

  Entry* entries_at(TokenPlace place) const;
  unsigned append_slowly(TokenPlace place, std::uint32_t id, std::string& out) const;
  void remember(const TokenText& text, Entry& entry) const;

  TextTableShape shape_;
  Spell spell_;
  Pages entries_;     ///< For each place, one for each id.
  Pages long_texts_;  ///< Those that do not fit an entry, for as long as there is room.
  mutable std::size_t long_text_bytes_ = 0;
};

}  // namespace lmprep
