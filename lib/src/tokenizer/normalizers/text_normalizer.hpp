// The steps that rewrite a text before it is split.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/text.hpp"
#include "text/marked_text.hpp"
#include "tokenizer/encoding.hpp"

namespace lmprep {

/// Thread-safe.
class TextNormalizer {
 public:
  virtual ~TextNormalizer() = default;
  /// Appends what stands for `segment`, which is valid UTF-8, not empty, and lies in a Buffer.
  virtual void append(std::string_view segment, Buffer<char>& out, const EncoderOptions& options) const = 0;

  /// How many bytes at the start of `result`, which append() gave for `segment`, Hugging Face traces back
  /// to the segment's first `head` bytes. By default, as many characters as those bytes alone would give.
  virtual std::size_t trace_head(std::string_view segment, std::size_t head, std::string_view result) const;
  /// Whether nothing of a result may be traced back to the segment's first character.
  virtual bool may_lose_first_char() const { return false; }
};

using SharedNormalizer = std::shared_ptr<const TextNormalizer>;
using Normalizers = std::vector<SharedNormalizer>;

/// Applies each in turn to each segment. An Error's line is the number, from 1, of the text at fault.
/// Sets `first_char_ends`, unless that is null.
void normalize_texts(const Normalizers& normalizers, MarkedText& texts, MarkedText& spare,
                     const EncoderOptions& options, FirstCharEnds* first_char_ends = nullptr);
std::string normalize_text(const Normalizers& normalizers, std::string_view text);

/// These are those of `tokenizer.json`. They throw, without a path, for settings that are invalid.
SharedNormalizer make_unicode_normalizer(Normalization form);
SharedNormalizer make_prepender(std::string prefix);
SharedNormalizer make_stripper(bool left, bool right);
SharedNormalizer make_string_replacer(std::string sought, std::string_view replacement);
SharedNormalizer make_pattern_replacer(std::string_view pattern, std::string replacement);
SharedNormalizer make_lower_caser();
SharedNormalizer make_accent_stripper();
SharedNormalizer make_nmt_cleaner();
SharedNormalizer make_precompiled_normalizer(std::string_view char_map);

struct BertNormalization {
  bool cleans = true;
  bool spaces_chinese = true;
  /// If unset, as `lowers_case`.
  std::optional<bool> strips_accents = {};
  bool lowers_case = true;

  bool operator==(const BertNormalization&) const = default;
};
Normalizers make_bert_normalizers(const BertNormalization& settings);

struct SentencePieceNormalization {
  /// Empty if nothing is mapped.
  std::string_view char_map = {};
  /// The user's symbols, which are not mapped.
  std::vector<std::string_view> kept = {};
  bool adds_mark = true;
  bool adds_mark_at_end = false;
  bool removes_extra_spaces = true;
  bool marks_spaces = true;
};
SharedNormalizer make_sentencepiece_normalizer(const SentencePieceNormalization& settings);

}  // namespace lmprep
