// Jobs that make a dataset or a dictionary out of others. They publish as preprocess() does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lmprep/job.hpp"

namespace lmprep {

struct MergeOptions {
  std::vector<std::string> prefixes;
  std::string output;  ///< A prefix. Its folder is created, and gets the dictionary.
  bool overwrite = false;
  bool sync = false;
  Resources resources;
};

struct MergeReport {
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;
  /// Which trainers apply the loss mask. Empty if there is none.
  std::string mask_readers = {};
  /// Absent for a format that has only sentences.
  std::optional<std::uint64_t> documents = {};
};

/// Concatenates datasets, after verifying each. Refuses those whose formats or dictionaries differ.
MergeReport merge(const MergeOptions& options, const Monitor& monitor = {});

struct MergeDictionariesOptions {
  std::vector<std::string> inputs;
  std::string output;
  std::int64_t thresholdsrc = 0;
  std::int64_t nwordssrc = -1;
  std::int64_t padding_factor = 8;
  bool overwrite = false;
  bool sync = false;
  Resources resources;
};

/// Sums the counts, then sorts, cuts and pads as preprocess() does. Returns the number of symbols.
std::uint64_t merge_dictionaries(const MergeDictionariesOptions& options, const Monitor& monitor = {});

struct ConvertDictionaryOptions {
  std::string input;  ///< A SentencePiece `.vocab`, or a word a line.
  std::string output;
  bool overwrite = false;
  bool sync = false;
  Resources resources;
};

/// Keeps the order, leaves out the special symbols, and gives each word the count 1. Returns the
/// number of symbols.
std::uint64_t convert_dictionary(const ConvertDictionaryOptions& options, const Monitor& monitor = {});

}  // namespace lmprep
