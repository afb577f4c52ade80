// Where a document is cut: for --split-long, and where it would overshoot its input's share of a mix.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jobs/select/plan.hpp"
#include "output/gather/picks.hpp"

namespace lmprep {

/// Thread-safe. Without a tokenizer or a dictionary, it sees only the ends of a document's sentences.
class DocumentCutter {
 public:
  DocumentCutter(Job& job, const SelectPlan& plan);

  /// Appends pieces of at most `most_tokens` that hold all of the row's text.
  void split(const Row& row, std::uint32_t number, std::uint64_t most_tokens,
             std::vector<RowPiece>& pieces) const;

  /// The row's text as one piece.
  RowPiece whole(const Row& row, std::uint32_t number) const;
  /// The longest beginning of a piece that has at most so many tokens, unless that would have no text.
  std::optional<RowPiece> shorten(const Row& row, RowPiece piece, std::uint64_t most_tokens) const;

 private:
  /// What lies between two tokens, from the worst place for a cut to the best.
  enum class Gap : std::uint8_t { in_character, in_word, space, line_end };

  /// What an id's spelling shows of the gaps on its sides.
  struct Edges {
    Gap before = Gap::in_word;
    Gap after = Gap::in_word;
  };

  Gap gap_before(IdRun ids, std::size_t token) const;
  /// The last gap in (after, most] that is at least so good, or else `after`.
  std::size_t last_gap(IdRun ids, std::size_t after, std::size_t most, Gap least) const;
  std::size_t choose_end(const Row& row, const RowPiece& rest, std::size_t room) const;

  const SelectPlan& plan_;
  std::vector<Edges> edges_;  ///< By id.
};

}  // namespace lmprep
