#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel_for.hpp"
#include "vocab/word_table.hpp"

namespace lmprep {

/// An id as datasets store it.
using TokenId = std::uint32_t;

inline constexpr TokenId kPad = 1;
inline constexpr TokenId kEos = 2;
inline constexpr TokenId kUnk = 3;
/// A word that the dictionary lacks has its WordId with this bit for a final id, until it is written
/// as kUnk. That tells it from "<unk>" in the text, and lets a warning name it.
inline constexpr TokenId kReplacedFlag = 1U << 31;

/// Padding symbols are this with a number.
inline constexpr std::string_view kPaddingWord = "madeupword";

struct VocabularyLimits {
  std::int64_t threshold = 0;
  std::int64_t most_symbols = -1;  ///< Specials included. No limit unless positive.
  std::int64_t padding_factor = 8;

  /// Throws for values that no dictionary can meet.
  void check() const;
};

/// fairseq's dictionary: the final ids of a WordTable's words. It is filled either row by row, or
/// by counting text into table() and then ranking. Const members are thread-safe.
class Vocabulary {
 public:
  /// `extra_specials` follow `<s> <pad> </s> <unk>`.
  explicit Vocabulary(std::span<const std::string> extra_specials = {});

  WordTable& table() { return table_; }
  const WordTable& table() const { return table_; }

  /// Gives the counted words their ids. Once, and not after add_row().
  void rank(const VocabularyLimits& limits, const ParallelFor& parallel_for);
  /// Gives `word` the next id, even if it has one.
  void add_row(std::string_view word, std::int64_t count);
  /// A row whose word had an id before.
  struct RepeatedRow {
    TokenId id;
    TokenId old_id;
  };
  /// add_row() for all words of the lists in turn. Returns those that were repeated, in order.
  std::vector<RepeatedRow> add_rows(std::span<const WordTable::WordList> lists,
                                    const ParallelFor& parallel_for);
  void set_overwrite_flag(TokenId id) { flagged_.insert(id); }
  /// Adds 1 to the count of `word`, giving it the next id if it has none.
  void add_occurrence(std::string_view word);

  /// Prepares for a text that is encoded but not counted. The table takes a bounded number of its
  /// unknown words, so that a warning can name them.
  void admit_text();
  /// By WordId. Valid until the next call that is not const.
  const TokenId* final_ids() const { return final_ids_.data(); }

  std::size_t size() const { return rows_.size(); }
  std::size_t specials() const { return specials_; }
  std::vector<std::string> extra_specials() const;
  std::optional<TokenId> find(std::string_view word) const;
  std::string_view word(TokenId id) const { return table_.word(rows_[id]); }
  std::int64_t count(TokenId id) const { return table_.count(rows_[id]); }
  void prefetch(TokenId id) const { table_.prefetch_entry(rows_[id]); }
  bool has_overwrite_flag(TokenId id) const { return !flagged_.empty() && flagged_.contains(id); }

 private:
  void cover_ids(WordId bound);
  void pad(std::int64_t factor);

  WordTable table_;
  WordTable::Supply& supply_;
  std::size_t specials_;
  Buffer<WordId> rows_;
  Buffer<TokenId> final_ids_;
  std::unordered_set<TokenId> flagged_;
};

}  // namespace lmprep
