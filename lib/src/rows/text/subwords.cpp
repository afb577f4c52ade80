#include "rows/text/subwords.hpp"

#include "base/bytes.hpp"
#include "dataset/recorded_tokenizer.hpp"
#include "rows/stored_dataset.hpp"
#include "scan/subword_model.hpp"
#include "tokenizer/codes/words.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

/// How many of a dictionary's words look like each kind, without the specials and the padding.
struct WordShapes {
  std::size_t all = 0;
  std::size_t units = 0;
  std::size_t pieces = 0;
  std::size_t numbers = 0;

  /// Even SentencePiece's models of Chinese begin some percent of their pieces with the mark.
  bool has_pieces() const { return pieces != 0 && 50 * pieces >= all; }
  bool has_mostly_numbers() const { return 2 * numbers > all; }
  /// A few other words may have been added, such as `<mask>`.
  bool has_only_numbers() const { return numbers != 0 && 20 * numbers >= 19 * all; }
};

WordShapes count_word_shapes(const Vocabulary& vocabulary) {
  WordShapes shapes;
  for (auto id = static_cast<TokenId>(vocabulary.specials()); id < vocabulary.size(); ++id) {
    const std::string_view word = vocabulary.word(id);
    if (word.starts_with(kPaddingWord)) continue;
    ++shapes.all;
    if (word.ends_with(kUnitMark)) ++shapes.units;
    if (word.starts_with(kSpaceMark)) ++shapes.pieces;
    if (parse_decimal<std::uint32_t>(word)) ++shapes.numbers;
  }
  return shapes;
}

bool has_digest(const SubwordModel& model, std::uint64_t digest) {
  if (model.tokenizer() != nullptr) return model.tokenizer()->traits().decodes(digest);
  return model.traits().digest == digest;
}

/// Null unless it is still there as it was.
std::shared_ptr<const SubwordModel> find_recorded_model(const Manifest& manifest, const std::string& prefix) {
  const auto* recorded = manifest.option<std::string>("subword");
  if (recorded == nullptr) return nullptr;
  for (const std::string& path : possible_locations(*recorded, prefix)) {
    try {
      std::shared_ptr<const SubwordModel> model = load_subword_model(path);
      if (has_digest(*model, manifest.subword.value_or(0))) return model;
    } catch (const Error&) {  // the path may be another machine's, or something else may have its name
      continue;
    }
  }
  return nullptr;
}

Subwords subwords_of(const std::shared_ptr<const SubwordModel>& model) {
  const LoadedTokenizer* tokenizer = model->tokenizer();
  if (tokenizer == nullptr) return {SubwordKind::marked_units};
  if (tokenizer->traits().kind == LoadedTokenizer::Kind::sentencepiece) return {SubwordKind::pieces};
  return {SubwordKind::token_ids, {model, tokenizer}};
}

}  // namespace

std::shared_ptr<const LoadedTokenizer> find_recorded_subword_tokenizer(const Manifest& manifest,
                                                                       const std::string& prefix) {
  const std::shared_ptr<const SubwordModel> model = find_recorded_model(manifest, prefix);
  if (!model || model->tokenizer() == nullptr) return nullptr;
  return {model, model->tokenizer()};
}

std::optional<Subwords> find_subwords(Job& job, const Vocabulary& vocabulary, const Manifest* manifest,
                                      const std::string& prefix, const std::string& chosen_model) {
  const WordShapes shapes = count_word_shapes(vocabulary);
  const bool has_more_pieces = shapes.has_pieces() && shapes.pieces > shapes.units;
  const Subwords shown{has_more_pieces ? SubwordKind::pieces : SubwordKind::marked_units};
  if (shapes.has_pieces() != (shapes.units != 0)) return shown;

  // The manifest comes first, since each side of a pair may have its own model, and only one can be chosen.
  const bool records_model = manifest != nullptr && manifest->subword;
  if (const auto model = records_model ? find_recorded_model(*manifest, prefix) : nullptr)
    return subwords_of(model);

  if (!chosen_model.empty() && shapes.has_mostly_numbers()) {
    const std::shared_ptr<const SubwordModel> model = load_subword_model(chosen_model);
    if (records_model && !has_digest(*model, *manifest->subword))
      warn_of_unchecked_tokenizer(job, chosen_model);
    return subwords_of(model);
  }
  if (records_model && shapes.has_mostly_numbers()) {
    throw Error(ErrorKind::not_found,
                "the words are the ids of a tokenizer that is gone or has changed; pass --tokenizer-model",
                prefix);
  }
  if (shapes.has_only_numbers()) return std::nullopt;
  return shown;
}

}  // namespace lmprep
