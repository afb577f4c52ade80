// The files from before tokenizer.json, which hold a vocabulary and leave the rest to a class.
#include "text/separators.hpp"
#include "tokenizer/files/readers.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {

Blueprint read_vocabulary_and_merges(const ModelFile& vocabulary, const ModelFile& merges) {
  Blueprint blueprint;
  blueprint.tokens = read_json(vocabulary, read_vocabulary);
  BpeSettings settings;
  settings.byte_level = true;
  std::string_view rest = merges.content;
  for (std::uint64_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    try {
      if (!line.starts_with("#version") && !line.empty()) add_merge(line, *blueprint.tokens, settings);
    } catch (const Error& error) {
      throw Error(error.kind(), error.message().text, merges.path, number);
    }
  }
  blueprint.model = make_listed_bpe(blueprint.tokens, std::move(settings));
  blueprint.splits = {{.text = std::string(kGpt2Regex)}};
  blueprint.byte_level = Blueprint::ByteLevel::alone;
  if (const auto id = blueprint.tokens->find(kEndOfTextToken))
    blueprint.added_tokens.push_back({.content = std::string(kEndOfTextToken), .id = *id, .special = true});
  return blueprint;
}

Blueprint read_word_list(const ModelFile& file) {
  if (const std::size_t at = find_invalid_utf8(file.content); at != std::string::npos)
    throw Error(ErrorKind::data, "invalid UTF-8", file.path, line_at(file.content, at));
  std::vector<std::string_view> words;
  for (std::string_view rest = file.content; !rest.empty() && words.size() < kMostTokens;)
    words.push_back(take_line(rest));
  const auto tokens = std::make_shared<TokenList>(words.size());
  for (const std::string_view word : words) tokens->add(word, tokens->id_limit());
  const auto unknown = tokens->find("[UNK]");
  if (!unknown || words.size() == kMostTokens)
    throw Error(ErrorKind::data, "a WordPiece vocabulary needs the line [UNK], and at most 2,097,150 lines",
                file.path);

  Blueprint blueprint;
  blueprint.traits.kind = LoadedTokenizer::Kind::other;
  blueprint.tokens = tokens;
  blueprint.bert_normalization.emplace();
  blueprint.normalizers = make_bert_normalizers({});
  blueprint.splits = {{SplitStep::Kind::bert}};
  blueprint.model = make_wordpiece(*tokens, {.unknown = *unknown});
  blueprint.decoders = {make_wordpiece_decoder("##", true)};
  return blueprint;
}

}  // namespace lmprep
