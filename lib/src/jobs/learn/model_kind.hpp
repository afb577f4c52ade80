// All that differs between the types of BPE that are learned. Each is a file.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/require.hpp"
#include "jobs/learn/pair_queue.hpp"
#include "lmprep/learn.hpp"
#include "text/marked_text.hpp"
#include "tokenizer/splitters/piece_starts.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// One worker's way from texts to pieces.
class PieceCutter {
 public:
  virtual ~PieceCutter() = default;
  /// May rewrite `texts`. The result holds until the next call. An Error's line is the number of the text
  /// at fault, from 1.
  virtual const PieceStarts& cut(MarkedText& texts) = 0;
};

/// From pieces to the symbols that they have before any merge.
class Alphabet {
 public:
  virtual ~Alphabet() = default;
  /// Appends to `out`.
  virtual void spell(std::string_view piece, std::vector<Symbol>& out) = 0;
};

/// Thread-safe.
class ModelKind {
 public:
  struct Traits {
    Ties ties = Ties::smallest_numbers;
    std::int64_t least_count = 1;  ///< Unless the options say otherwise.
    /// Bytes that are no part of a piece which starts with them.
    std::string_view separators = {};
    /// A piece's symbols are at most so much wider than it has bytes.
    std::size_t added_width = 0;
    std::string directory = {};
    /// The names of its files there.
    std::vector<std::string> files = {};
    /// Of what --like names.
    std::uint64_t digest = 0;
  };

  virtual ~ModelKind() = default;

  const Traits& traits() const { return traits_; }
  virtual std::unique_ptr<PieceCutter> make_cutter(const EncoderOptions& options) const = 0;
  /// `symbols` is empty, and must outlive the result.
  virtual std::unique_ptr<Alphabet> make_alphabet(Symbols& symbols) const = 0;
  /// The content of each of its files, in their order.
  virtual std::vector<std::string> write(const Symbols& symbols,
                                         std::span<const SymbolPair> merges) const = 0;

 protected:
  Traits traits_;
};

/// Each refuses the options that it has no use for.
std::unique_ptr<ModelKind> make_byte_level_kind(const LearnBpeOptions& options, const Warn& warn);
std::unique_ptr<ModelKind> make_codes_kind(const LearnBpeOptions& options);

}  // namespace lmprep
