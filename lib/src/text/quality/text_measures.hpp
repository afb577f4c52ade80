#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "text/quality/english_words.hpp"
#include "text/quality/repetition.hpp"

namespace lmprep {

/// What the quality rules count in one text. Each part is counted when it is first asked for, since most
/// texts that fail do so early. The three filters each cut lines in their own way, and their limits depend on
/// that. One for each worker.
class TextMeasures {
 public:
  struct Pieces {
    std::size_t count = 0;
    Repetition::Copies copies = {};
  };
  struct Words {
    std::size_t count = 0;
    std::size_t with_letter = 0;
    /// Those that are not all punctuation.
    std::size_t proper = 0;
    std::size_t proper_characters = 0;
  };
  struct LineShapes {
    std::size_t count = 0;
    std::size_t bullets = 0;
    std::size_t ellipses = 0;
  };
  struct FilledLines {
    std::size_t count = 0;
    std::size_t sentence_ends = 0;
    std::size_t short_lines = 0;
    std::size_t copied_characters = 0;
  };

  /// `text` must outlive the measures.
  void reset(std::string_view text);

  std::size_t characters() const { return characters_; }
  std::size_t occurrences(std::string_view sought) const;
  /// Between empty lines.
  const Pieces& paragraphs();
  /// Between runs of line feeds.
  const Pieces& lines();
  /// Of the lines of Python's str.splitlines().
  const LineShapes& line_shapes();
  /// Those that are not blank.
  const FilledLines& filled_lines();
  const Words& words();
  /// How many of eight common English words it has.
  std::size_t stop_words();
  Repetition& word_runs();

 private:
  struct Known {
    std::optional<std::span<const TextWord>> word_list = {};
    std::optional<Pieces> paragraphs = {};
    std::optional<Pieces> lines = {};
    std::optional<LineShapes> line_shapes = {};
    std::optional<FilledLines> filled_lines = {};
    std::optional<Words> words = {};
    bool word_runs = false;
  };

  std::span<const TextWord> word_list();
  Pieces cut_at_line_feeds(std::string_view text, std::string_view fewest);

  std::string_view text_;
  std::size_t characters_ = 0;
  Known known_;
  EnglishWords splitter_;
  Repetition repetition_;
  std::vector<std::string_view> pieces_;
};

}  // namespace lmprep
