// The tokenizer that a manifest records, and finding it again.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataset/manifest.hpp"
#include "lmprep/tokenizer.hpp"

namespace lmprep {

class LoadedTokenizer;

/// Sets the manifest's record, without a delimiter or a frame, and the options that belong to it.
void record_tokenizer(const Tokenizer& tokenizer, Manifest& manifest);

/// How the recorded tokenizer is read from another path, if it is a rank file that lmprep does not know.
TokenizerOptions rank_file_options(const Manifest::TokenizerRecord& record);

/// Where a file that the manifest of `prefix` records may be now: at `recorded`, which always comes first, or
/// wherever it would be had it moved with the dataset. Only a digest can tell whether it is that file.
std::vector<std::string> possible_locations(const std::string& recorded, const std::string& prefix);

struct FoundTokenizer {
  std::string name = {};
  std::shared_ptr<const LoadedTokenizer> tokenizer = {};  ///< Null if its files are gone, or have changed.
};

/// For the manifest of the dataset at `prefix`, which must record a tokenizer.
FoundTokenizer find_recorded_tokenizer(const Manifest& manifest, const std::string& prefix);
/// The same as the Tokenizer of programs. Throws if its files are gone, or have changed.
Tokenizer open_recorded_tokenizer(const Manifest& manifest, const std::string& prefix);

/// The first id that stands for another text in each, among those that both have. Digests cannot tell this,
/// since they also differ between a tokenizer's file and its folder.
std::optional<std::uint32_t> first_different_id(const LoadedTokenizer& one, const LoadedTokenizer& other);

}  // namespace lmprep
