#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/pages.hpp"
#include "text/unicode.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {

/// Finds the tokens that a text starts with. It is a trie over characters whose nodes are the slots of one
/// open hash table, keyed by the parent's slot and the character, so it is built as fast as it is read. Each
/// node has a bit for the hash of each child, which spares most of the look-ups that would fail. Thread-safe.
class CharTrie {
 public:
  /// Of the tokens for which `includes(id)`, all of which are valid UTF-8. Of equal ones, the last counts.
  template <class Includes>
  CharTrie(const TokenList& tokens, Includes includes) {
    std::size_t chars = 0;
    for (std::uint32_t id = 0; id < tokens.id_limit(); ++id)
      chars += static_cast<std::size_t>(std::ranges::count(tokens.token(id), false, is_continuation));
    slot_count_ = chars + chars / 8 + 2;
    memory_ = Pages((slot_count_ + 1) * sizeof(Node));
    for (std::uint32_t id = 0; id < tokens.id_limit(); ++id) {
      if (!tokens.token(id).empty() && includes(id)) add(tokens.token(id), id);
    }
  }

  /// A place in the trie.
  using State = std::uint32_t;
  static constexpr State kNowhere = UINT32_MAX;

  State root() const { return static_cast<State>(slot_count_); }

  /// Follows `text` from `state`, and calls `visit(id, size)` for each token on the way, the shortest first.
  /// Returns where the text leads. Four bytes after it may be read.
  template <class Visit>
  State walk(State state, std::string_view text, Visit visit) const {
    const Node* const nodes = memory_.as<Node>();
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t size = size_of_char(text[at]);
      const std::uint32_t c = packed_char(&text[at], size);
      if ((nodes[state].children & child_bit(c)) == 0) return kNowhere;
      state = slot_of(state, c);
      if (nodes[state].key == 0) return kNowhere;
      at += size;
      if (nodes[state].id != kNoToken) visit(nodes[state].id, at);
    }
    return state;
  }

 private:
  struct Node {
    std::uint64_t key;
    std::uint32_t id;
    std::uint32_t children;
  };

  static std::uint64_t key_of(State parent, std::uint32_t c) { return (std::uint64_t{parent} + 1) << 32 | c; }
  static std::uint32_t child_bit(std::uint32_t c) { return 1U << (c * 0x9E3779B1 >> 27); }

  State slot_of(State parent, std::uint32_t c) const {
    const std::uint64_t hash = (parent * 0x9E3779B97F4A7C15 + c * 0xC2B2AE3D27D4EB4F) >> 32;
    for (std::size_t slot = hash * slot_count_ >> 32;; slot = slot + 1 == slot_count_ ? 0 : slot + 1) {
      const std::uint64_t key = memory_.as<Node>()[slot].key;
      if (key == key_of(parent, c) || key == 0) return static_cast<State>(slot);
    }
  }

  void add(std::string_view token, std::uint32_t id) {
    Node* const nodes = memory_.as<Node>();
    State state = root();
    for (std::size_t at = 0; at < token.size(); at += size_of_char(token[at])) {
      const std::uint32_t c = packed_char(&token[at], size_of_char(token[at]));
      const State child = slot_of(state, c);
      if (nodes[child].key == 0) nodes[child] = {key_of(state, c), kNoToken, 0};
      nodes[state].children |= child_bit(c);
      state = child;
    }
    nodes[state].id = id;
  }

  std::size_t slot_count_ = 0;
  /// The root lies after the slots.
  Pages memory_;
};

}  // namespace lmprep
