#include "scan/record_line_encoder.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

void append_as_one_line(std::string_view texts, Buffer<char>& out) {
  if (!texts.empty()) texts.remove_suffix(1);  // the last mark
  if (texts.ends_with('\n')) texts.remove_suffix(texts.ends_with("\r\n") ? 2 : 1);
  const auto blanked = [](char c) { return c == '\n' || c == '\r' || c == kMarkByte ? ' ' : c; };
  std::ranges::transform(texts, out.extend(texts.size()).begin(), blanked);
  out.push_back('\n');
}

}  // namespace

void RecordLineEncoder::encode(TextChunk& chunk, EncodedChunk& out) {
  if (!chunk.rows && !chunk.is_json) {
    refuse_options_for_keys(rules_.records);
    words_->encode(chunk, out);
    return out.outputs[0].tag_lines();
  }
  if (!reader_) {
    reader_.emplace(json_lines_format(), rules_.records);
    cleaner_.emplace(rules_.cleaning);
  }
  reader_->read(chunk, batch_);

  chunk.buffer.resize(0);
  chunk.begin = 0;
  line_counts_.clear();
  for (std::size_t record = 0; record < batch_.records.size(); ++record) {
    const std::size_t begin = chunk.buffer.size();
    append_lines(record, chunk.buffer);
    line_counts_.push_back(count_lines(chunk.text().substr(begin)));
    out.outputs[0].tag_rows(batch_, record, line_counts_.back());
  }
  Repairs none;  // the texts are valid by now
  cleaner_->clean(chunk.buffer, chunk.begin, {}, none);
  out.text_bytes = chunk.text().size();
  try {
    words_->encode(chunk, out);
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, "", origin_of(error.message().line));
  }
  const std::optional<std::size_t> lone_cr = out.lines.first_lone_cr;
  out.lines = batch_.lines;
  if (lone_cr && !out.lines.first_lone_cr) out.lines.first_lone_cr = origin_of(*lone_cr + 1) - 1;
}

void RecordLineEncoder::append_lines(std::size_t record, Buffer<char>& out) const {
  std::string_view texts = batch_.texts_of(record * rules_.records.keys.size() + rules_.field);
  if (rules_.one_line) return append_as_one_line(texts, out);
  while (!texts.empty()) {
    const std::string_view text = take_marked_text(texts);
    out.append(text);
    if (!text.ends_with('\n')) out.push_back('\n');
  }
}

std::uint64_t RecordLineEncoder::count_lines(std::string_view text) const {
  if (rules_.one_line) return 1;
  const bool only_lf_ends =
      rules_.cleaning.line_ends == LineEnds::lf || text.find('\r') == std::string_view::npos;
  return only_lf_ends ? count_rare(text, '\n') : line_at(text, text.size()) - 1;
}

/// The line of the record that gave this line of the text. Both count from 1.
std::uint64_t RecordLineEncoder::origin_of(std::uint64_t line) const {
  std::uint64_t lines = 0;
  for (std::size_t record = 0; record < batch_.records.size(); ++record) {
    lines += line_counts_[record];
    if (lines >= line) return batch_.records[record].line;
  }
  return 1;
}

}  // namespace lmprep
