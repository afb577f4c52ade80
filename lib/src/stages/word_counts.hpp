// Words with their counts, on their way from task to task. A word may be any UTF-8. A partition is a
// series of rows `WORD COUNT`, as in a dictionary.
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

/// Writes those of so many `words` that have a count, each in its partition_of(), and closes the file.
void write_word_counts(Job& job, std::size_t words, const std::function<WordCount(std::size_t)>& word_at,
                       std::size_t partitions, OutputFile& file);

/// Adds to `sums` the partition that `read` gives for each of so many `sources`, in parallel. They are
/// lmprep's own, and have been checked.
void add_word_counts(Job& job, std::size_t sources, const std::function<std::string(std::size_t)>& read,
                     WordTable& sums);

}  // namespace lmprep
