#include "jobs/select/steps/row_text.hpp"

#include <algorithm>

#include "rows/text/text_reader.hpp"

namespace lmprep {

std::string_view RowText::decode(const Row& row, std::size_t side, std::size_t most_tokens) {
  static const Manifest::Frame kNoFrame;
  const std::optional<Manifest::Frame>& frame = inputs_.tokenizer_record.frame;
  text_.clear();
  for_each_sentence(row, side, inputs_.set.form, [&](IdRun ids) {
    if (most_tokens == 0) return;
    ids.size = std::min(ids.size, most_tokens);
    most_tokens -= ids.size;
    if (!text_.empty() && !text_.ends_with('\n')) text_ += '\n';
    ids.visit([&](auto stored) { ids_.assign(stored.begin(), stored.end()); });
    inputs_.tracks[side].detokenizer->append(without_frame(ids_, frame ? *frame : kNoFrame), text_);
  });
  return text_;
}

std::string_view RowText::spell(const Row& row, std::size_t side, const Spellings& spellings) {
  text_.clear();
  for_each_sentence(row, side, inputs_.set.form, [&](IdRun ids) {
    if (!text_.empty()) text_ += '\n';
    for (std::size_t i = 0; i < ids.size; ++i) text_ += spellings[ids[i]];
  });
  return text_;
}

}  // namespace lmprep
