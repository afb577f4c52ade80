#include "jobs/examine/subword_joiner.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "scan/subword_model.hpp"
#include "text/separators.hpp"
#include "tokenizer/codes/words.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

/// Null unless it is there as it was.
std::shared_ptr<const SubwordModel> recorded_subword_model(const Manifest& manifest) {
  const auto* path = manifest.option<std::string>("subword");
  if (path == nullptr) return nullptr;
  try {
    std::shared_ptr<const SubwordModel> model = load_subword_model(*path);
    const LoadedTokenizer* tokenizer = model->tokenizer();
    const bool is_same =
        tokenizer != nullptr && manifest.subword && tokenizer->traits().decodes(*manifest.subword);
    return is_same || model->traits().digest == manifest.subword ? model : nullptr;
  } catch (const Error&) {  // the path may have been relative to another folder, or of another machine
    return nullptr;
  }
}

void append_joined_units(std::string_view words, std::string& out) {
  for (std::string_view unit = take_word(words); !unit.empty(); unit = take_word(words)) {
    const bool continues = unit.ends_with(kUnitMark);
    out += unit.substr(0, unit.size() - (continues ? kUnitMark.size() : 0));
    if (!continues && !words.empty()) out += ' ';
  }
}

void append_joined_pieces(std::string_view words, std::string& out) {
  if (words.starts_with(kSpaceMark)) words.remove_prefix(kSpaceMark.size());
  for (std::string_view piece = take_word(words); !piece.empty(); piece = take_word(words)) {
    if (const std::optional<char> byte = byte_of_token(piece)) {
      out += *byte;
      continue;
    }
    for (std::size_t at = piece.find(kSpaceMark); at != std::string_view::npos; at = piece.find(kSpaceMark)) {
      out.append(piece.substr(0, at)).push_back(' ');
      piece.remove_prefix(at + kSpaceMark.size());
    }
    out += piece;
  }
}

}  // namespace

SubwordJoiner::SubwordJoiner(Job& job, const StoredDataset& dataset, const std::string& chosen_model) {
  const bool records_model = dataset.manifest() && dataset.manifest()->subword;
  std::shared_ptr<const SubwordModel> model;
  if (!chosen_model.empty()) {
    model = load_subword_model(chosen_model);
  } else if (records_model) {
    model = recorded_subword_model(*dataset.manifest());
  }
  if (model) {
    if (model->tokenizer() == nullptr) return;
    tokenizer_ = {model, model->tokenizer()};
    const bool has_pieces = tokenizer_->traits().kind == LoadedTokenizer::Kind::sentencepiece;
    kind_ = has_pieces ? Kind::pieces : Kind::decimal_ids;
    return;
  }
  kind_ = kind_in_dictionary(*dataset.vocabulary);
  if (kind_ != Kind::decimal_ids) return;
  if (records_model) {
    throw Error(ErrorKind::not_found,
                "the words are the ids of a tokenizer that is gone or has changed; pass --tokenizer-model",
                dataset.prefix);
  }
  job.warn_once(
      {"the words are numbers; if they are a tokenizer's ids, pass --tokenizer-model", dataset.prefix});
  kind_ = Kind::marked_units;
}

SubwordJoiner::Kind SubwordJoiner::kind_in_dictionary(const Vocabulary& vocabulary) {
  std::size_t units = 0;
  std::size_t pieces = 0;
  std::size_t numbers = 0;
  for (auto id = static_cast<TokenId>(vocabulary.specials()); id < vocabulary.size(); ++id) {
    const std::string_view word = vocabulary.word(id);
    units += word.ends_with(kUnitMark) ? 1 : 0;
    pieces += word.starts_with(kSpaceMark) ? 1 : 0;
    numbers += parse_decimal<std::uint32_t>(word) ? 1 : 0;
  }
  if (pieces > units) return Kind::pieces;
  const bool are_ids = units == 0 && 2 * numbers > vocabulary.size() - vocabulary.specials();
  return are_ids ? Kind::decimal_ids : Kind::marked_units;
}

void SubwordJoiner::append_text(std::string_view words, std::string& out) const {
  if (kind_ == Kind::marked_units) return append_joined_units(words, out);
  const auto start = static_cast<std::ptrdiff_t>(out.size());
  if (kind_ == Kind::pieces) {
    append_joined_pieces(words, out);
  } else {
    append_decoded(words, out);
  }
  std::replace(out.begin() + start, out.end(), '\n', ' ');  // a sentence stays one line
}

/// A word that is no id of the tokenizer, such as `<unk>`, stays as it is.
void SubwordJoiner::append_decoded(std::string_view words, std::string& out) const {
  std::vector<std::uint32_t> ids;
  for (std::string_view word = take_word(words); !word.empty(); word = take_word(words)) {
    const std::optional<std::uint32_t> id = parse_decimal<std::uint32_t>(word);
    if (id && *id < tokenizer_->traits().size) {
      ids.push_back(*id);
      continue;
    }
    tokenizer_->decode(ids, out);
    ids.clear();
    out += word;
  }
  tokenizer_->decode(ids, out);
}

}  // namespace lmprep
