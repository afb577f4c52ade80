#include "rows/text/round_trip.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "text/cleaner.hpp"
#include "text/separators.hpp"
#include "tokenizer/blueprint.hpp"
#include "tokenizer/codes/words.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

/// An Egyptian hieroglyph: a letter, which no normalizer touches, and too rare to have a token.
constexpr std::string_view kRareLetter = "\U000130B8";

std::string_view recorded_word(const Manifest& manifest, const std::string& option) {
  const auto* word = manifest.option<std::string>(option);
  return word != nullptr ? std::string_view(*word) : "";
}

TextOptions recorded_cleaning(const Manifest& manifest) {
  constexpr std::array kForms = {"none", "nfc", "nfd", "nfkc", "nfkd"};
  TextOptions cleaning;
  const auto* form = std::find(kForms.begin(), kForms.end(), recorded_word(manifest, "normalize"));
  if (form != kForms.end()) cleaning.normalize = static_cast<Normalization>(form - kForms.begin());
  const bool* lowercase = manifest.option<bool>("lowercase");
  cleaning.lowercase = lowercase != nullptr && *lowercase;
  if (recorded_word(manifest, "segment") == "words") cleaning.segment = Segmentation::words;
  return cleaning;
}

std::string cleaned_as(const TextOptions& cleaning, std::string_view text) {
  Buffer<char> buffer;
  buffer.append(text);
  std::size_t begin = 0;
  Repairs repairs;
  Cleaner(cleaning).clean(buffer, begin, {}, repairs);
  return std::string(bytes_of(buffer).substr(begin));
}

std::string with_single_spaces(std::string_view text) {
  std::string words;
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text))
    words.append(words.empty() ? "" : " ").append(word);
  return words;
}

}  // namespace

std::string TextChanges::list() const {
  std::vector<std::string> names;
  if (letter_case) names.emplace_back("capitals");
  if (white_space) names.emplace_back("white space");
  if (outer_spaces && !white_space) names.emplace_back("the spaces at a text's ends");
  if (punctuation) names.emplace_back("the spaces around punctuation");
  if (unicode_forms) names.emplace_back("the Unicode form of some characters");
  if (space_marks) names.emplace_back("any \u2581 into a space");
  if (unknowns) names.emplace_back("what its vocabulary lacks");
  if (names.size() < 2) return names.empty() ? "" : names[0];
  return list_some({names.begin(), names.end() - 1}) + " and " + names.back();
}

RoundTrip::RoundTrip(const StoredDataset& shard, const Subwords& subwords)
    : vocabulary_(shard.has_documents() ? nullptr : shard.vocabulary),
      kind_(subwords.kind),
      tokenizer_(shard.has_documents() ? shard.tokenizer : subwords.tokenizer) {
  EncoderOptions encoding{.cache_bytes = 64 * kKiB};
  if (const Manifest* manifest = shard.info().record()) {
    cleaning_ = recorded_cleaning(*manifest);
    has_replaced_words_ = manifest->replaced != 0;
    const std::string_view special_strings = recorded_word(*manifest, "special-strings");
    if (special_strings == "ids" || special_strings == "text")
      encoding.finds_special_tokens = special_strings == "ids";
    if (kind_ == SubwordKind::pieces) tokenizer_ = find_recorded_subword_tokenizer(*manifest, shard.prefix);
  }
  if (tokenizer_) encoder_ = tokenizer_->make_encoder(encoding);
  const std::string rare = of_part(kRareLetter);
  if (rare.find(kRareLetter) == std::string::npos) unknown_ = trim_end(trim_start(rare));
}

// Between two words, the part is safe from what is done to a text's ends.
std::string RoundTrip::of_part(std::string_view part) const {
  const std::string word = of_text("a");
  const std::string_view bare = trim_end(trim_start(word));
  const std::string whole = of_text(fmt::format("a {} a", part));
  std::string_view rest = trim_end(trim_start(whole));
  if (rest.starts_with(bare)) rest.remove_prefix(bare.size());
  if (rest.ends_with(bare)) rest.remove_suffix(bare.size());
  return std::string(rest);
}

TextChanges RoundTrip::changes() const {
  const auto is_changed = [&](std::string_view sample) {
    const std::string result = of_part(sample);
    const bool has_unknown = !unknown_.empty() && result.find(unknown_) != std::string::npos;
    return !has_unknown && result.find(sample) == std::string::npos;
  };
  const auto any_changed = [&](std::initializer_list<std::string_view> samples) {
    return std::ranges::any_of(samples, is_changed);
  };
  return {
      .letter_case = is_changed("The"),
      .white_space = any_changed({"a  a", "a\na", "a\ta", "a\r\na"}),
      .outer_spaces = of_text("a") != "a" || of_text(" a ") != " a ",
      .punctuation = any_changed({"a.a", "a .", "a-a", "(a)"}),
      .unicode_forms = any_changed({"\u00E9", "e\u0301", "\uFB01", "\uFF0C"}),
      .space_marks = of_part(fmt::format("a{}a", kSpaceMark)) == of_part("a a"),
      .unknowns = has_replaced_words_ || of_part(kRareLetter).find(kRareLetter) == std::string::npos,
  };
}

std::optional<std::string> RoundTrip::find_missing_word(std::string_view words) const {
  if (!vocabulary_) return std::nullopt;
  const std::string mark(kind_ == SubwordKind::pieces ? kSpaceMark : "");
  for (std::string_view word = take_word(words); !word.empty(); word = take_word(words)) {
    if (!vocabulary_->find(mark + std::string(word))) return std::string(word);
  }
  return std::nullopt;
}

std::string RoundTrip::of_text(std::string_view text) const {
  if (!vocabulary_) return through_tokenizer(text);
  std::string words = cleaned_as(cleaning_, text);
  if (kind_ == SubwordKind::token_ids) {
    words = through_tokenizer(trim_end(trim_start(words)));
    std::ranges::replace(words, '\n', ' ');
    return words;
  }
  // A piece that the model lacks is stored as it is written, so only the model's normalizer changes text.
  if (kind_ == SubwordKind::pieces && tokenizer_ && tokenizer_->blueprint() != nullptr) {
    words = normalize_text(tokenizer_->blueprint()->normalizers, words);
    replace_all(words, kSpaceMark, " ");
  }
  words = with_single_spaces(words);
  if (kind_ == SubwordKind::marked_units) replace_all(words, std::string(kUnitMark) + " ", "");
  return words;
}

std::string RoundTrip::through_tokenizer(std::string_view text) const {
  MarkedText texts;
  texts.add(text);
  EncodedTexts encoded;
  try {
    encoder_->encode(texts, encoded);
  } catch (const Error&) {  // a model without an unknown token refuses what it lacks, so no dataset has that
    return std::string(text);
  }
  std::string decoded;
  tokenizer_->decode(encoded.ids, decoded);
  return with_valid_utf8(std::move(decoded));
}

}  // namespace lmprep
