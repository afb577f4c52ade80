#include "source/documents.hpp"

#include <fmt/core.h>

#include <array>

#include "source/tables/rows.hpp"

namespace lmprep {
namespace {

std::string describe_record_limit(std::size_t limit) {
  return limit % kMiB == 0 ? fmt::format("{} MiB", limit / kMiB) : fmt::format("{} bytes", limit);
}

}  // namespace

DocumentFormat document_format(InputFormat format) {
  // In the order of the enumeration.
  constexpr std::array kFormats = {json_lines_format, lines_format, whole_text_format};
  return kFormats.at(static_cast<std::size_t>(format))();
}

ChunkLines ChunkLines::of(std::string_view text, std::size_t count,
                          std::optional<std::size_t> first_lone_cr) {
  ChunkLines lines;
  lines.count = count;
  lines.first_lone_cr = first_lone_cr;
  if (first_lone_cr) lines.endings = LineEndings::of_lone_crs(text);
  return lines;
}

void DocumentBatch::add_field(std::span<const std::string_view> field_texts) {
  const std::size_t first_byte = texts.bytes.size();
  for (const std::string_view text : field_texts) texts.add(text);
  fields.push_back({static_cast<std::uint32_t>(field_texts.size()), static_cast<std::uint32_t>(first_byte),
                    static_cast<std::uint32_t>(texts.bytes.size() - first_byte)});
}

void DocumentBatch::clear() {
  records.clear();
  fields.clear();
  texts.clear();
  lines = {};
}

Error DocumentBatch::at_record(const Error& error) const {
  std::uint64_t seen = 0;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    seen += fields[field].texts;
    if (seen < error.message().line) continue;
    return {error.kind(), error.message().text, "", records[record_of(field)].line};
  }
  return error;
}

ReadOptions DocumentFormat::reading(const RecordOptions& options) const {
  ReadOptions reading{.text = options.text,
                      .unit = {unit, options.longest, record_too_long(unit, options.longest)},
                      .skips_records = true,
                      .columns = options.keys,
                      .whole_records = options.whole_records,
                      .keys_flag = options.keys_flag,
                      .where = options.where};
  // Within a document, line ends are its reader's business.
  if (unit == Unit::Kind::file) reading.text.line_ends = LineEnds::any;
  return reading;
}

void RecordReader::read(const TextChunk& chunk, DocumentBatch& batch) {
  batch.clear();
  if (chunk.rows) return read_rows(*chunk.rows, options_, batch);
  text_reader_->read(chunk.text(), batch);
}

Error where_without_keys() {
  return {ErrorKind::usage,
          "--where compares the keys of records, but this is read as plain text, which has none"};
}

std::string row_too_long(std::size_t limit) {
  return fmt::format("the row is longer than the limit of {}; raise --max-record-bytes",
                     describe_record_limit(limit));
}

std::string record_too_long(Unit::Kind unit, std::size_t limit) {
  const std::string_view remedy =
      unit == Unit::Kind::file ? "split the file" : "check that each record has a line of its own";
  return fmt::format("the record is longer than the limit of {}; {}, or raise --max-record-bytes",
                     describe_record_limit(limit), remedy);
}

}  // namespace lmprep
