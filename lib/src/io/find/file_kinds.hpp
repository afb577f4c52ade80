// What the names of files say about them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/input.hpp"

namespace lmprep {

std::string_view without_codec_suffix(std::string_view name);

/// A file's extension in lower case, without a codec's suffix and what only numbers it: `.jsonl` for
/// `a.jsonl.03.gz`. Empty if it has none.
std::string kind_of_file(std::string_view path);

/// Throws if the files, which are those of `folder`, are of several kinds. It suggests a glob for the kind
/// that has the most bytes.
void refuse_mixed_kinds(const std::string& folder, const std::vector<InputFile>& files);

}  // namespace lmprep
