// From the name that a user gives a loader to its dataset.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/files.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {

/// The prefix that `name` stands for: itself, or the training data that tokenize made from `--output-prefix
/// NAME` if there is only one such dataset, or else a folder's `train`.
std::optional<std::string> find_prefix(const std::string& name);
/// The same, but it throws no_such_dataset().
std::string meant_prefix(const std::string& name);
/// It lists the datasets that the user may have meant.
Error no_such_dataset(const std::string& name, std::string_view wanted = "dataset");

/// The prefixes of one dataset: meant_prefix(), and `train1`, `train2`, ... if those are the shards that a
/// cluster kept of `train`.
std::vector<std::string> prefixes_of_whole(const std::string& name);

/// By the manifest of the dataset, or of its first shard.
std::optional<std::uint32_t> recorded_delimiter(const std::string& prefix);

/// `delimiter` divides a flat file that has no manifest, and means nothing to any other dataset.
Dataset open_divided(const std::vector<std::string>& prefixes, std::optional<std::uint32_t> delimiter);

inline const Family& family_of(const Dataset& dataset) { return *family_named(dataset.family()); }
DatasetInfo first_info_of(const Dataset& dataset);
void append_warnings(const Dataset& dataset, std::vector<Message>& warnings);

}  // namespace lmprep
