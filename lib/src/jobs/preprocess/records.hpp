// The main job on records: the rows of a table or a CSV, or JSON. One file then holds all languages.
#pragma once

#include "io/find/finder.hpp"
#include "lmprep/preprocess.hpp"
#include "scan/record_line_encoder.hpp"

namespace lmprep {

/// Throws if --json-keys does not fit the languages.
void check_record_options(const PreprocessOptions& options);

/// How one side reads whatever records it meets. It adapts `reading`, which comes set up for plain text.
RecordLines plan_records(const PreprocessOptions& options, const std::string& language, ReadOptions& reading);

/// `prefix.language`, or else `prefix` itself if that has records.
Input find_side(InputFinder& finder, const std::string& prefix, const std::string& language,
                const FormatChoice& format, const std::stop_token& stop);

}  // namespace lmprep
