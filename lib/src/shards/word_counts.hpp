// Words with their counts, on their way from task to task. A word may be any UTF-8.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "io/output_file.hpp"
#include "run/job.hpp"
#include "vocab/word_table.hpp"

namespace lmprep {

struct WordCount {
  std::string_view word;
  std::int64_t count = 0;
};

/// A parcel is a series of rows `WORD COUNT`, as in a dictionary.
void append_word_count(const WordCount& counted, std::string& parcel);

/// Writes those of so many `words` that have a count, each in its parcel_of(), and closes the file.
void write_word_counts(Job& job, std::size_t words, const std::function<WordCount(std::size_t)>& word_at,
                       std::size_t parcels, OutputFile& file);

/// Adds to `sums` the parcel that `read` gives for each of so many `sources`, in parallel. They are lmprep's
/// own, and have been checked.
void add_word_counts(Job& job, std::size_t sources, const std::function<std::string(std::size_t)>& read,
                     WordTable& sums);

}  // namespace lmprep
