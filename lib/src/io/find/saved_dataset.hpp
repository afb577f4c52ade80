// The folders that Hugging Face's `datasets` writes with save_to_disk().
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lmprep {

/// The paths of the files that hold the folder's rows, in their order, or nothing if it is no such folder.
/// Other Arrow files in it are caches. Throws for a folder of several splits.
std::optional<std::vector<std::string>> files_of_saved_dataset(const std::string& folder);

/// Whether the file is one of those caches, whose rows a glob would add to the dataset's.
bool is_cache_of_saved_dataset(const std::string& path);

/// Whether it is an Arrow file that `datasets` has written, as its data or as a cache.
bool is_part_of_saved_dataset(const std::string& path);

}  // namespace lmprep
