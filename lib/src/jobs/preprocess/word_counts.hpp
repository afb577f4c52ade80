// Words with their counts, on their way from task to task: parcels of rows `WORD COUNT`.
#pragma once

#include <functional>
#include <string_view>

#include "io/output_file.hpp"
#include "run/job.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// Writes the words of a ranked vocabulary, each in its parcel_of(), and closes the file.
void write_word_counts(Job& job, const Vocabulary& vocabulary, std::size_t parcels, OutputFile& file);

/// Adds to `sums` the rows that `read` gives for each of so many `sources`, in parallel. They are lmprep's
/// own, and have been checked.
void add_word_counts(Job& job, std::size_t sources, const std::function<std::string(std::size_t)>& read,
                     WordTable& sums);

/// The rows of a dictionary file that belong in one parcel.
std::string select_word_counts(std::string_view rows, std::size_t parcel, std::size_t parcels);

}  // namespace lmprep
