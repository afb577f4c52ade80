// From the files of a folder to its datasets.
#pragma once

#include <string>
#include <vector>

#include "dataset/resolve/paths.hpp"

namespace lmprep {

/// Groups the files whose paths begin with `start` into datasets, each file into one. `start` is a folder
/// with its final slash, and perhaps the beginning of a name. Raw texts count if they have a manifest.
///
/// This goes by names, so a table of texts or an array of something else is listed too.
std::vector<DatasetPaths> list_datasets(const std::string& start, Combine combine);

/// False for such other files. A dataset that is damaged, or has lost its index, still holds ids.
bool holds_ids(const DatasetPaths& dataset);

/// Those that hold ids, in the folders that begin with `start` and that a run has made for its datasets.
std::vector<DatasetPaths> list_datasets_in_own_folders(const std::string& start, Combine combine);

/// All that hold ids in a folder and in those of its own. Files whose trainer reads a whole folder are one.
std::vector<DatasetPaths> list_folder(const std::string& folder, Combine combine);

/// The stems in `directory` that have a manifest but no files.
std::vector<std::string> lost_datasets(const std::string& directory);

}  // namespace lmprep
