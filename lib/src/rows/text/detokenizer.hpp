// The one way from ids to text, whether they are a tokenizer's, a dictionary's or word positions.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/parallel_for.hpp"
#include "rows/text/subwords.hpp"
#include "rows/text/text_batch.hpp"
#include "tokenizer/tokenizer.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// The text of each id, as bytes that may begin or end within a character.
using Spellings = std::vector<std::string>;

/// Thread-safe. Every id that it is given must be below symbols().
class Detokenizer {
 public:
  using Ids = std::span<const std::uint32_t>;
  using Mask = std::span<const std::uint8_t>;

  virtual ~Detokenizer() = default;

  virtual std::uint64_t symbols() const = 0;
  virtual void append(Ids ids, std::string& out) const = 0;
  /// Whether it can tell which of its text is trained on.
  virtual bool can_mark() const { return false; }
  /// If so, this appends to the batch's open text, and leaves out no special token.
  virtual void append_marked(Ids ids, Mask /*mask*/, TextBatch& out) const { append(ids, out.bytes()); }
  /// For those who look for words in ids without making text of them: a row has the words of its ids'
  /// spellings, end to end. A special token is a space. Numbers have no words, and so give none.
  virtual Spellings spellings(const ParallelFor& /*parallel_for*/) const { return {}; }
};

std::unique_ptr<Detokenizer> make_token_detokenizer(std::shared_ptr<const LoadedTokenizer> tokenizer);

/// A dictionary's words, joined as `subwords` says. If they are not joined, encoding them gives the ids
/// again.
std::unique_ptr<Detokenizer> make_word_detokenizer(std::shared_ptr<const Vocabulary> vocabulary,
                                                   const Subwords& subwords = {});

enum class NumberStyle {
  spaced,
  paired,  ///< `0-0 1-2`, as alignments are written.
};
std::unique_ptr<Detokenizer> make_number_detokenizer(NumberStyle style);

}  // namespace lmprep
