#include "scan/record_line_encoder.hpp"

#include <algorithm>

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
    if (rules_.records.where) throw where_without_keys();
    return words_->encode(chunk, out);
  }
  if (!reader_) {
    reader_.emplace(json_lines_format(), rules_.records);
    cleaner_.emplace(rules_.cleaning);
  }
  reader_->read(chunk, batch_);

  chunk.buffer.resize(0);
  chunk.begin = 0;
  for (std::size_t record = 0; record < batch_.records.size(); ++record) append_lines(record, chunk.buffer);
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

/// The line of the record that gave this line of the text. Both count from 1.
std::uint64_t RecordLineEncoder::origin_of(std::uint64_t line) const {
  Buffer<char> own;
  std::uint64_t lines = 0;
  for (std::size_t record = 0; record < batch_.records.size(); ++record) {
    own.clear();
    append_lines(record, own);
    const bool only_lf_ends = rules_.cleaning.line_ends == LineEnds::lf;
    lines += only_lf_ends ? std::ranges::count(own, '\n') : line_at(bytes_of(own), own.size()) - 1;
    if (lines >= line) return batch_.records[record].line;
  }
  return 1;
}

}  // namespace lmprep
