// From the user's text to what is sought in a dataset whose encoding may have changed it.
#pragma once

#include <optional>

#include "jobs/search/pattern.hpp"
#include "lmprep/examine.hpp"
#include "rows/text/round_trip.hpp"
#include "run/job.hpp"

namespace lmprep {

/// For one side of a dataset.
struct Query {
  SearchPattern pattern;
  /// A word of the text that the dictionary lacks. It may only be part of a word, or be nowhere in the input,
  /// so it is worth a warning only if the dataset turns out to hold `<unk>`.
  std::optional<std::string> missing_word = {};
};

/// The text or the pattern just as it was given. Throws if it is empty or invalid.
SearchPattern pattern_as_given(const SearchOptions& options);

/// Warns of all that could keep the search from finding what the input held.
Query make_query(Job& job, const SearchOptions& options, const RoundTrip& round_trip);

}  // namespace lmprep
