// What `tokenizer.json` calls pre-tokenizers: the steps that cut a text into the pieces of a model.
#pragma once

#include <bitset>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/encoding.hpp"
#include "tokenizer/splitters/piece_starts.hpp"
#include "tokenizer/splitters/regex.hpp"

namespace lmprep {

struct SplitStep {
  enum class Kind {
    pattern,
    white_space,   ///< Removes it.
    bert,          ///< Removes white space, and isolates punctuation.
    metaspace,     ///< Writes `text` for each space.
    prefix_space,  ///< Puts a space before each piece that starts with none.
    spell_bytes,   ///< Writes each byte as a byte-level vocabulary spells it.
  };
  /// What becomes of a pattern's matches.
  enum class Behavior { isolated, removed, merged_with_previous, merged_with_next, contiguous };
  /// Which pieces Metaspace starts with its mark, if they have none.
  enum class Prepends { always, first, never };

  Kind kind = Kind::pattern;
  /// The pattern, or Metaspace's mark.
  std::string text = {};
  Behavior behavior = Behavior::isolated;
  /// The gaps between matches count as the matches.
  bool inverted = false;
  Regex::Dialect dialect = Regex::Dialect::oniguruma;
  Prepends prepends = Prepends::always;
  bool splits_at_mark = true;
};

/// Whether the step makes a piece of each match of `pattern`, and removes no text.
bool isolates_matches_of(const SplitStep& step, std::string_view pattern, bool matches_everything = true);

/// A text's pieces, with room for the steps that rewrite it. One per worker.
struct Pieces {
  PieceStarts starts;
  /// Empty if each text's first piece, and no other, stands for its first character.
  FirstCharEnds first_char_ends;
  MarkedText spare_text;
  PieceStarts spare_starts;
};

/// One step. Thread-safe.
class PieceSplitter {
 public:
  virtual ~PieceSplitter() = default;
  /// Splits each piece further. An Error's line is the number, from 1, of the text at fault.
  virtual void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const = 0;
};

/// Several steps, of which the first run on a SIMD scanner if there is one for them. Thread-safe.
class SplitterChain {
 public:
  enum class Scanners { used, unused };

  /// Throws, without a path, for a pattern that is not implemented.
  explicit SplitterChain(std::span<const SplitStep> steps, Scanners scanners = Scanners::used);

  void add(std::unique_ptr<PieceSplitter> splitter) { splitters_.push_back(std::move(splitter)); }
  /// Sets the starts, and may rewrite the text.
  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const;

 private:
  std::vector<std::unique_ptr<PieceSplitter>> splitters_;
  bool starts_with_scanner_ = false;
};

std::unique_ptr<PieceSplitter> make_pattern_splitter(const SplitStep& step);
/// With `at_white_space`, it does the work of a `white_space` step before it too.
std::unique_ptr<PieceSplitter> make_metaspace(const SplitStep& step, bool at_white_space);
std::unique_ptr<PieceSplitter> make_space_prefixer();
std::unique_ptr<PieceSplitter> make_byte_speller();
/// Cuts before each space mark, unless the byte before it is one of `joined`.
std::unique_ptr<PieceSplitter> make_mark_cutter(const std::bitset<256>& joined);

/// Matches one of the characters that BERT takes for punctuation.
std::string bert_punctuation_pattern();

}  // namespace lmprep
