#include "scan/document_encoder.hpp"

#include "base/hash.hpp"
#include "lmprep/error.hpp"
#include "scan/split_check.hpp"

namespace lmprep {

bool HoldOut::takes(std::string_view record, std::string_view texts) const {
  if (fraction == 0) return false;
  const std::uint64_t hash = hash_block(by == HoldOutBy::text || record.empty() ? texts : record, seed);
  return static_cast<double>(hash >> 11) < fraction * 0x1p53;  // a double holds 53 bits exactly
}

void DocumentEncoder::encode(TextChunk& chunk, EncodedChunk& out) {
  reader_.read(chunk, batch_);
  out.lines = batch_.lines;
  choose_outputs();  // first, since encoding may change the texts
  encode_texts();
  std::size_t first_text = 0;
  for (std::size_t field = 0; field < batch_.fields.size(); ++field) {
    const std::size_t texts = batch_.fields[field].texts;
    IdChunk& output = out.outputs[outputs_[field]];
    append_document(first_text, texts, output);
    output.tag_rows(batch_, field / rules_.fields);
    first_text += texts;
  }
}

void DocumentEncoder::choose_outputs() {
  outputs_.clear();
  const bool needs_check = rules_.hold_out.fraction != 0 && rules_.hold_out.by == HoldOutBy::text;
  for (const DocumentBatch::Record& record : batch_.records) {
    const std::string_view deciding = batch_.texts_of(outputs_.size());
    const bool is_held_out = rules_.hold_out.takes(record.raw, deciding);
    for (std::size_t field = 0; field < rules_.fields; ++field) {
      const std::string_view texts = batch_.texts_of(outputs_.size());
      if (needs_check && texts.size() > deciding.size()) split_check_.add(texts, is_held_out);
      outputs_.push_back(static_cast<std::uint32_t>(is_held_out ? rules_.fields + field : field));
    }
  }
}

void DocumentEncoder::encode_texts() {
  try {
    encoder_->encode(batch_.texts, encoded_);
  } catch (const Error& error) {
    throw batch_.at_record(error);
  }
}

void DocumentEncoder::append_document(std::size_t first_text, std::size_t texts, IdChunk& out) const {
  const std::size_t start = out.ids.size();
  const auto end_sequence = [&] { out.line_ends.push_back(static_cast<std::uint32_t>(out.ids.size())); };
  if (rules_.delimiter_before) out.ids.push_back(*rules_.delimiter_before);
  for (std::size_t text = first_text; text < first_text + texts; ++text) {
    const std::span<const std::uint32_t> ids = encoded_.of(text);
    if (ids.empty() && rules_.frame_before.empty() && rules_.frame_after.empty()) continue;
    if (rules_.sequence_per_text && out.ids.size() != start) end_sequence();
    std::span<const std::uint32_t> before = rules_.frame_before;
    if (repeats_bos(before, ids)) [[unlikely]] {
      if (rules_.has_one_bos) {
        before = {};
      } else {
        ++doubled_starts_;
      }
    }
    for (const std::uint32_t id : before) out.ids.push_back(id);
    out.ids.append(ids);
    for (const std::uint32_t id : rules_.frame_after) out.ids.push_back(id);
  }
  if (!rules_.sequence_per_text || out.ids.size() != start) {
    if (rules_.delimiter_after) out.ids.push_back(*rules_.delimiter_after);
    end_sequence();
  }
  out.document_ends.push_back(static_cast<std::uint32_t>(out.line_ends.size()));
}

}  // namespace lmprep
