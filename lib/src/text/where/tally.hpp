#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "lmprep/error.hpp"
#include "lmprep/text.hpp"

namespace lmprep {

class Condition;
struct KeyValue;

/// What --where has made of a run of records: a chunk, a stream, a shard or a whole text.
///
/// A later record that lacks a key has a null there, but the text's first must have every key, or a misspelt
/// one would drop everything. No chunk knows whether it has that record. So each run notes what its own first
/// record lacks, and a sum keeps the note of the first run that has records.
struct WhereTally {
  std::uint64_t kept = 0;
  std::uint64_t dropped = 0;
  /// The records that had a value of another type.
  std::uint64_t mistyped = 0;
  /// Empty if the first record has all keys.
  std::string lacked_key;
  /// Of that first record, within its chunk.
  std::uint32_t first_line = 0;

  /// Counts a record, and returns whether it is kept. Throws as Condition::holds() does.
  bool test(const Condition& condition, std::span<const KeyValue> values, std::uint32_t line);
  /// Adds the run that follows.
  WhereTally& operator+=(const WhereTally& next);

  bool is_empty() const { return kept + dropped + mistyped == 0; }
  /// Nothing if no record was tested.
  std::optional<WhereCounts> counts() const;
  std::string describe_lacked_key() const;
  /// For the whole text `name`. Throws if the condition misfits or keeps nothing.
  void conclude(const std::string& name) const;
};

}  // namespace lmprep
