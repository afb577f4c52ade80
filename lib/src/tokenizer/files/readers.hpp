// Each kind of file that holds a tokenizer. All throw errors with the file's path.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tokenizer/blueprint.hpp"
#include "tokenizer/files/model_json.hpp"

namespace lmprep {

/// A `tokenizer.json` or a `tekken.json`.
Blueprint read_json_tokenizer(const ModelFile& file);
/// These two throw without a path.
Blueprint read_tokenizer_json(JsonValue root);
Blueprint read_tekken(JsonValue root);

/// GPT-2's two files, as GPT-2 means them.
Blueprint read_vocabulary_and_merges(const ModelFile& vocabulary, const ModelFile& merges);
/// BERT's `vocab.txt`, as BERT means it.
Blueprint read_word_list(const ModelFile& file);

bool is_rank_file(std::string_view content);
Blueprint read_rank_file(const ModelFile& file, const TokenizerOptions& options);

/// Null for a model of a kind that only SentencePiece's library runs.
std::optional<Blueprint> read_sentencepiece_model(const ModelFile& file);

/// The rest throw without a path.
std::uint32_t read_token_id(JsonValue value, std::string_view token);
SharedTokens read_vocabulary(JsonValue value);
/// Adds the merge that a line of `merges.txt` spells.
void add_merge(std::string_view pair, const TokenList& tokens, BpeSettings& settings);
/// Sets the tokens and the model. With `byte_level`, the text comes as bytes that the tokens spell. Returns
/// whether the model takes those as they are; if not, the text must be spelled for it.
bool read_piece_model(JsonValue value, bool byte_level, Blueprint& blueprint);

/// Appends the bytes that `text` spells. Returns false if it is not Base64.
bool append_base64(std::string_view text, std::string& out);

/// The id that Hugging Face gives to the next token that is added and not in the vocabulary.
std::uint32_t next_added_id(const Blueprint& blueprint);

}  // namespace lmprep
