// What the name of a dataset means. Every command, Dataset and each loader comes here, so that a name means
// the same data to all of them. The first of these that exists counts:
//
//   data/web.bin    A file's own name, which is the same as its prefix.
//   data/web        A prefix, with its shards: web_000000, web-00000-of-00002, or train1 after train.
//   data/train      A pair's split, or with its languages, data/train.de-en.
//   data/web        An --output-prefix, for what that run made for training, such as web_text_document.
//   data            A folder. Where one dataset is needed, that is its only one, or else its `train`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/resolve/paths.hpp"

namespace lmprep {

/// All that `name` stands for, which may be none. They are several for a folder, for the split of several
/// pairs, and for the --output-prefix of several keys.
std::vector<DatasetPaths> find_datasets(const std::string& name, Combine combine = Combine::as_trained);

/// For commands that take each shard by itself: all of those, in order. A pair that is named with its
/// languages gives only its texts. Throws if there is none.
std::vector<std::string> shards_with_files(const std::vector<DatasetPaths>& found, const std::string& name);

/// Throws unless `name` stands for one dataset.
DatasetPaths resolve_dataset(const std::string& name, Combine combine = Combine::as_trained);

/// One for each name, in their order, but such that a shell's glob gives each row once. So a dataset's second
/// files are left out, and so is a shard that another name includes. A name that is repeated stays repeated.
std::vector<DatasetPaths> resolve_datasets(const std::vector<std::string>& names, Combine combine);

/// The pair of which `name` is the split, the pair or one side, whatever else has that name. Its `language`
/// is empty unless a side was named.
std::optional<PairName> find_named_pair(const std::string& name);

/// It lists the datasets that the user may have meant.
Error no_such_dataset(const std::string& name, std::string_view wanted = "dataset");

}  // namespace lmprep
