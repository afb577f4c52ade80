#include "source/documents.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "source/tables/rows.hpp"

namespace lmprep {
namespace {

std::string describe_record_limit(std::size_t limit) {
  return limit % kMiB == 0 ? fmt::format("{} MiB", limit / kMiB) : fmt::format("{} bytes", limit);
}

}  // namespace

DocumentFormat document_format(InputFormat format) {
  if (format == InputFormat::lines) return lines_format();
  return format == InputFormat::text ? whole_text_format() : json_lines_format();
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

void DocumentBatch::add_record(std::string_view raw, std::uint32_t line, std::string_view own_metadata) {
  metadata += own_metadata;
  records.push_back({raw, line, metadata.size()});
}

void DocumentBatch::skip(std::uint32_t line, const std::string& cause) {
  lines.skipped.push_back(line);
  if (!first_fault || line < first_fault->line) first_fault = Message{cause, "", line};
}

void DocumentBatch::clear() {
  first_fault.reset();
  records.clear();
  fields.clear();
  texts.clear();
  metadata.clear();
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
                      .format = {options.format, InputFormat::json},
                      .longest_record = options.longest,
                      .skips_records = true,
                      .columns = options.keys,
                      .whole_records = options.whole_records,
                      .keys_flag = options.keys_flag,
                      .where = options.where,
                      .kept_keys = options.kept_keys};
  // Within a document, line ends are its reader's business.
  if (unit == Unit::Kind::file) reading.text.line_ends = LineEnds::any;
  return reading;
}

void RecordReader::read(const TextChunk& chunk, DocumentBatch& batch) {
  batch.clear();
  if (chunk.rows) {
    read_rows(*chunk.rows, options_, batch);
  } else {
    text_reader_->read(chunk.text(), batch);
  }
  if (!batch.first_fault) return;
  std::ranges::sort(batch.lines.skipped);
  const Message& fault = *batch.first_fault;
  const bool skips = options_.text.errors == InvalidText::skip;
  if (!options_.may_skip) {
    const char* why = skips ? "; --errors skip would shift the pairs by dropping this record" : "";
    throw Error(ErrorKind::data, fault.text + why, "", fault.line);
  }
  if (skips) return;
  // Nulls fail a condition whatever its type, so they do not show that skipping would leave anything.
  const WhereTally& where = batch.lines.where;
  const std::size_t sound = batch.records.size() + (where.mistyped == 0 ? where.dropped : 0);
  throw invalid_record_error(fault, batch.lines.skipped.size(), sound);
}

Error invalid_record_error(const Message& first_fault, std::size_t invalid, std::size_t sound) {
  const char* advice = sound >= invalid ? "; pass --errors skip to drop such records" : "";
  return {ErrorKind::data, first_fault.text + advice, "", first_fault.line};
}

void refuse_options_for_keys(const RecordOptions& options) {
  if (!options.where && options.kept_keys.empty()) return;
  throw Error(ErrorKind::usage,
              fmt::format("{} the keys of records, but this is read as plain text, which has none",
                          options.where ? "--where compares" : "--keep stores"));
}

std::string row_too_long(std::size_t limit) {
  return fmt::format("the row is longer than the limit of {}; raise --max-record-bytes",
                     describe_record_limit(limit));
}

std::string record_too_long(Unit::Kind unit, std::size_t limit) {
  return record_too_long(
      limit, unit == Unit::Kind::file ? "split the file" : "check that each record has a line of its own");
}

std::string record_too_long(std::size_t limit, std::string_view remedy) {
  return fmt::format("the record is longer than the limit of {}; {}, or raise --max-record-bytes",
                     describe_record_limit(limit), remedy);
}

}  // namespace lmprep
