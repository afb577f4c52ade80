// A byte-level BPE as its files describe it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/text.hpp"
#include "tokenizer/splitters/piece_regex.hpp"
#include "tokenizer/token_list.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

inline constexpr std::string_view kEndOfTextToken = "<|endoftext|>";

struct Merge {
  std::uint32_t left;
  std::uint32_t right;
  std::uint32_t result;
};

/// A token that is cut out of the text before the rest is split.
struct AddedToken {
  std::string content;
  std::uint32_t id = 0;
  bool special = false;
  bool normalized = false;  ///< It is sought after normalization, not before.
  bool takes_spaces_before = false;
  bool takes_spaces_after = false;
};

struct SplitStep {
  std::string pattern;
  PieceRegex::Removes removes = PieceRegex::Removes::nothing;
};

struct BpeModel {
  TokenList tokens;
  /// By rank.
  std::vector<Merge> merges;
  /// A piece that is a token is that token, even if the merges would not reach it.
  bool ignores_merges = false;
  /// For a byte that is no token. Without it, such a byte is dropped.
  std::optional<std::uint32_t> unknown;
  bool fuses_unknown = false;

  std::vector<AddedToken> added_tokens;
  std::vector<Normalization> normalizations;
  bool adds_prefix_space = false;
  std::vector<SplitStep> splits;
  std::vector<std::uint32_t> frame_before;
  std::vector<std::uint32_t> frame_after;
  /// Empty if the files name none.
  std::string end_token;

  std::optional<std::uint32_t> id_of(std::string_view token) const;
};

BpeModel parse_tokenizer_json(const ModelFile& file);
BpeModel parse_vocabulary_and_merges(const ModelFile& vocabulary, const ModelFile& merges);

/// Reads a `tokenizer_config.json` or a `special_tokens_map.json`. If the model came from a vocabulary
/// and merges, which say nothing of the rest, it is refused unless this agrees that it is GPT-2's kind.
void apply_config(const ModelFile& file, bool assumed_gpt2, BpeModel& model);

}  // namespace lmprep
