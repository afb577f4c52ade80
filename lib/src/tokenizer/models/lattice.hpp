#pragma once

#include <cmath>
#include <limits>

#include "base/stop.hpp"
#include "tokenizer/models/char_trie.hpp"
#include "tokenizer/models/piece_model.hpp"

namespace lmprep {

/// A Unigram model's vocabulary. Thread-safe.
struct ScoredTokens {
  ScoredTokens(SharedTokens list, ScoredSettings scored)
      : tokens(std::move(list)),
        settings(std::move(scored)),
        trie(*tokens, [&](std::uint32_t id) { return !std::isnan(settings.scores[id]); }),
        fallback(*tokens) {
    for (const double score : settings.scores) {
      if (!std::isnan(score)) largest_score = std::max(largest_score, std::abs(score));
    }
  }

  SharedTokens tokens;
  ScoredSettings settings;
  CharTrie trie;
  ByteFallback fallback;
  /// In magnitude.
  double largest_score = std::abs(settings.unknown_score);
};

/// Finds the tokens with the highest sum of scores, by Viterbi's algorithm. One per worker.
///
/// A node is the best way to a byte of the piece. Sums are made from the left and kept as `Sum`, and of equal
/// ones the first stays, which has the longer last token: the libraries' ties turn on exactly this. Where no
/// token reaches past a character, the way up to it is final, so a long piece needs few nodes at a time.
template <class Sum>
class Lattice {
 public:
  Lattice(const ScoredTokens& model, EncoderOptions options) : model_(model), options_(std::move(options)) {}

  /// Calls `visit(id, bytes)` for each token in order, with kNoToken for an unknown character. Returns
  /// `sum` plus their scores.
  template <class Visit>
  Sum search(std::string_view piece, Sum sum, Visit visit) {
    margin_ = kInfinity;
    while (!piece.empty()) {
      const std::size_t size = fill_nodes(piece, sum);
      sum = nodes_[size].sum;
      link_best_way(size);
      for (std::size_t at = 0; at < size; at = nodes_[at].link)
        visit(nodes_[nodes_[at].link].id, std::string_view(&piece[at], nodes_[at].link - at));
      piece.remove_prefix(size);
    }
    return sum;
  }

  /// By how much the last search's closest choice was won.
  double margin() const { return margin_; }

 private:
  static constexpr Sum kInfinity = std::numeric_limits<Sum>::infinity();
  static constexpr std::uint32_t kUnreached = UINT32_MAX;
  static constexpr std::size_t kStretchBytes = 1024;
  /// The trie is too large for the processor's cache, so the walks of the next characters are prefetched.
  static constexpr std::size_t kBytesAhead = 9;
  static constexpr std::size_t kUsualTokenBytes = 6;

  struct Node {
    Sum sum = -kInfinity;
    Sum second_best = -kInfinity;
    std::uint32_t id = kNoToken;
    /// Where its token starts. On the best way, it is then turned to where the next one ends.
    std::uint32_t link = kUnreached;
  };

  /// Returns the size of a first part of `piece` that no token reaches out of.
  std::size_t fill_nodes(std::string_view piece, Sum sum) {
    nodes_.clear();
    nodes_.push_back({sum});
    const double* const scores = model_.settings.scores.data();
    std::size_t reach = 0;
    std::size_t at = 0;
    std::size_t fetched = 0;
    while (at < piece.size() && (at < kStretchBytes || at < reach)) {
      if (nodes_.size() <= std::min(at + model_.tokens->longest() + 4, piece.size())) add_nodes(piece);
      for (; fetched < std::min(at + kBytesAhead, piece.size()); fetched += size_of_char(piece[fetched]))
        model_.trie.prefetch(model_.trie.root(), piece.substr(fetched, kUsualTokenBytes));
      const Sum here = nodes_[at].sum;
      const auto offer = [&](std::uint32_t id, std::size_t end, double candidate) {
        Node& node = nodes_[end];
        const bool wins = candidate > node.sum || node.link == kUnreached;
        node.second_best = std::max(node.second_best, std::min(node.sum, static_cast<Sum>(candidate)));
        node.sum = wins ? static_cast<Sum>(candidate) : node.sum;
        node.id = wins ? id : node.id;
        node.link = wins ? static_cast<std::uint32_t>(at) : node.link;
        reach = std::max(reach, end);
      };
      const std::size_t char_size = size_of_char(piece[at]);
      bool is_known = false;
      model_.trie.walk(model_.trie.root(), {&piece[at], piece.size() - at},
                       [&](std::uint32_t id, std::size_t size) {
                         offer(id, at + size, scores[id] + here);
                         is_known = is_known || size == char_size;
                       });
      if (!is_known) offer(kNoToken, at + char_size, static_cast<Sum>(model_.settings.unknown_score + here));
      at += char_size;
    }
    return at;
  }

  void add_nodes(std::string_view piece) {
    throw_if_stopped(options_.stop);
    // A stretch that has gone on for so long is taken to last to the end. Growing doubles the memory.
    if (nodes_.size() > 64 * kStretchBytes)
      require_piece_fits(piece.size(), 2 * piece.size() * sizeof(Node), options_);
    const std::size_t more =
        std::min(model_.tokens->longest() + kStretchBytes, piece.size() + 1 - nodes_.size());
    std::ranges::fill(nodes_.extend(more), Node{});
  }

  void link_best_way(std::size_t end) {
    std::uint32_t next = 0;
    for (auto at = static_cast<std::uint32_t>(end); at != 0;) {
      Node& node = nodes_[at];
      margin_ = std::min<double>(margin_, node.sum - node.second_best);
      const std::uint32_t previous = node.link;
      node.link = next;
      next = at;
      at = previous;
    }
    nodes_[0].link = next;
  }

  const ScoredTokens& model_;
  EncoderOptions options_;
  Buffer<Node> nodes_;
  double margin_ = 0;
};

}  // namespace lmprep
