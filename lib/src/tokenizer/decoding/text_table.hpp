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
  /// A table's owner may give this and the next two bits a meaning.
  static constexpr unsigned kFirstOwnFlag = 2;

  std::string bytes;
  unsigned flags = 0;
};

/// Remembers the text of each id at each place, so that decoding a token is one look-up and one copy of 16
/// bytes.
///
/// A text is asked for when it is first needed. So a few rows cost nothing like a whole vocabulary, and the
/// common texts end up side by side in the processor's cache. It takes no lock, and so is safe for threads
/// and across a fork: two threads that meet the same new id both store its text, and either entry will do.
/// What does not fit is asked for each time.
class TextTable {
 public:
  using Spell = std::function<TokenText(std::uint32_t id, TokenPlace place)>;

  TextTable(std::uint64_t symbols, Spell spell);

  /// Returns all flags that any of the texts has.
  unsigned append(std::span<const std::uint32_t> ids, std::string& out) const;
  /// Of a token that is neither first nor last.
  unsigned inner_flags(std::uint32_t id) const;

 private:
  unsigned append_at(TokenPlace place, std::span<const std::uint32_t> ids, std::string& out) const;
  void remember(const TokenText& text, std::uint32_t& entry) const;

  Spell spell_;
  std::size_t listed_ids_;
  Pages entries_;  ///< For each place, one for each listed id.
  std::size_t most_cells_;
  Pages cells_;
  mutable std::uint32_t used_cells_ = 1;  ///< No text is in the first, so no entry in use is 0.
};

}  // namespace lmprep
