#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/pages.hpp"
#include "base/prefetch.hpp"
#include "text/unicode.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {

/// Finds the tokens that a text starts with. It is a trie over characters whose nodes are the slots of one
/// open hash table, so it is built as fast as it is read. A node is told by its parent's slot and its
/// character, but placed by a hash of its whole text: all nodes of a walk can then be fetched at once. Each
/// node has a bit for the hash of each child, which spares most of the look-ups that would fail. Thread-safe.
class CharTrie {
 public:
  /// Of the tokens for which `includes(id)`, all of which are valid UTF-8. Of equal ones, the last counts.
  template <class Includes>
  CharTrie(const TokenList& tokens, Includes includes) {
    // Tokens share so many beginnings that the first size nearly always does.
    slot_count_ = 4 * tokens.count() + 16;
    while (!add_all(tokens, includes)) slot_count_ *= 2;
  }

  /// A place in the trie.
  struct State {
    std::uint32_t slot;
    std::uint64_t hash;
  };

  State root() const { return {static_cast<std::uint32_t>(slot_count_), 1}; }

  /// Follows `text` from `state`, and calls `visit(id, size)` for each token on the way, the shortest first.
  /// Returns where the text leads, if anywhere. Four bytes after it may be read.
  template <class Visit>
  std::optional<State> walk(State state, std::string_view text, Visit visit) const {
    const Node* const nodes = memory_.as<Node>();
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t size = size_of_char(text[at]);
      const std::uint32_t c = packed_char(&text[at], size);
      if ((nodes[state.slot].children & child_bit(c)) == 0) return std::nullopt;
      state = child_of(state, c);
      if (nodes[state.slot].key == 0) return std::nullopt;
      at += size;
      if (nodes[state.slot].id != kNoToken) visit(nodes[state.slot].id, at);
    }
    return state;
  }

  /// Begins to fetch the nodes of a walk, for the characters that start within `text`.
  void prefetch(State state, std::string_view text) const {
    std::uint64_t hash = state.hash;
    for (std::size_t at = 0; at < text.size(); at += size_of_char(text[at])) {
      hash = hash_with(hash, packed_char(&text[at], size_of_char(text[at])));
      prefetch_line(memory_.as<Node>() + home_of(hash));
    }
  }

 private:
  struct Node {
    std::uint64_t key;
    std::uint32_t id;
    std::uint32_t children;
  };

  static std::uint64_t key_of(State parent, std::uint32_t c) {
    return (std::uint64_t{parent.slot} + 1) << 32 | c;
  }
  static std::uint32_t child_bit(std::uint32_t c) { return 1U << (c * 0x9E3779B1 >> 27); }
  static std::uint64_t hash_with(std::uint64_t hash, std::uint32_t c) {
    return (std::rotl(hash, 32) + c) * 0x9E3779B97F4A7C15;
  }
  std::size_t home_of(std::uint64_t hash) const { return (hash >> 32) * slot_count_ >> 32; }

  /// Its slot is empty if there is no such child.
  State child_of(State parent, std::uint32_t c) const {
    const std::uint64_t hash = hash_with(parent.hash, c);
    for (std::size_t slot = home_of(hash);; slot = slot + 1 == slot_count_ ? 0 : slot + 1) {
      const std::uint64_t key = memory_.as<Node>()[slot].key;
      if (key == key_of(parent, c) || key == 0) return {static_cast<std::uint32_t>(slot), hash};
    }
  }

  /// Returns false if the table would get too full.
  template <class Includes>
  bool add_all(const TokenList& tokens, Includes includes) {
    constexpr std::uint32_t kTokensAhead = 4;
    memory_ = Pages(size_for_huge_page((slot_count_ + 1) * sizeof(Node)));
    std::size_t used = 0;
    for (std::uint32_t id = 0; id < tokens.id_limit(); ++id) {
      prefetch(root(), tokens.token(id + kTokensAhead));
      const std::string_view token = tokens.token(id);
      if (token.empty() || !includes(id)) continue;
      if (used + token.size() > slot_count_ / 4 * 3) return false;
      used += add(token, id);
    }
    return true;
  }

  /// Returns the number of new nodes.
  std::size_t add(std::string_view token, std::uint32_t id) {
    Node* const nodes = memory_.as<Node>();
    State state = root();
    std::size_t added = 0;
    for (std::size_t at = 0; at < token.size(); at += size_of_char(token[at])) {
      const std::uint32_t c = packed_char(&token[at], size_of_char(token[at]));
      const State child = child_of(state, c);
      if (nodes[child.slot].key == 0) {
        nodes[child.slot] = {key_of(state, c), kNoToken, 0};
        ++added;
      }
      nodes[state.slot].children |= child_bit(c);
      state = child;
    }
    nodes[state.slot].id = id;
    return added;
  }

  std::size_t slot_count_ = 0;
  /// The root lies after the slots.
  Pages memory_;
};

}  // namespace lmprep
