#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

/// Ids have this many bits at most, so that two and a rank fit in one word.
inline constexpr unsigned kTokenIdBits = 21;
inline constexpr std::uint32_t kMostTokens = (1U << kTokenIdBits) - 1;

/// A BPE's vocabulary, spelled as in its files: each byte as a printable character.
class TokenList {
 public:
  TokenList() : TokenList(0) {}
  /// With room for this many tokens.
  explicit TokenList(std::size_t capacity);

  /// `id` is below kMostTokens. Returns false if the token is empty, or if it or the id is there already.
  bool add(std::string_view token, std::uint32_t id);
  std::optional<std::uint32_t> find(std::string_view token) const;
  /// Empty for an id that is not in use.
  std::string_view token(std::uint32_t id) const;

  std::size_t count() const { return count_; }
  /// One more than the highest id.
  std::uint32_t id_limit() const { return static_cast<std::uint32_t>(spans_.size()); }

 private:
  struct Span {
    std::uint32_t begin = 0;
    std::uint32_t size = 0;
  };

  std::size_t slot_of(std::string_view token) const;

  std::string spellings_;
  std::vector<Span> spans_;           ///< By id.
  std::vector<std::uint32_t> slots_;  ///< An open hash table of ids plus 1.
  std::size_t count_ = 0;
};

void append_spelling(std::string_view bytes, std::string& out);
/// The reverse. Characters that stand for no byte are appended as they are.
void append_spelled_bytes(std::string_view spelling, std::string& out);

}  // namespace lmprep
