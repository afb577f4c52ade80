#include "scan/scanned_chunk.hpp"

#include "scan/stream_scan.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

/// The line of the first separator that is one for Python but not for C, such as a no-break space.
std::optional<std::uint64_t> find_odd_space(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool may_be_odd = byte >= 0xC2 || (byte >= 0x1C && byte < ' ');
    if (may_be_odd && separator_at_start(text.substr(at)) != 0) return line_at(text, at);
  }
  return std::nullopt;
}

std::uint64_t count_later_blank_lines(const Buffer<std::uint32_t>& line_ends) {
  std::uint64_t blank = 0;
  for (std::size_t i = 1; i < line_ends.size(); ++i) blank += line_ends[i] == line_ends[i - 1] ? 1 : 0;
  return blank;
}

/// For a chunk that stops short of a cut, because a word, a line or a file is past its limit.
Error overlong_error(const ScanContext& context, const SourceChunk& chunk) {
  const Unit& unit = chunk.opened->unit;
  if (unit.kind == Unit::Kind::file) return {ErrorKind::data, unit.too_long, "", 1};
  // The long run begins in there.
  std::string_view start = chunk.text().substr(0, 2 * context.job.budget().chunk_bytes + 8);
  Buffer<char> converted;
  if (const std::string& encoding = chunk.opened->encoding.name; !encoding.empty()) {
    Transcoder(encoding).convert(start, true, converted);
    start = bytes_of(converted);
  }
  return {ErrorKind::data, unit.too_long, "", line_at(start, start.size())};
}

/// Each file ends a line. The LF after the last file is no part of the text.
void end_last_line(const ScanContext& context, ScannedChunk& chunk) {
  const std::string_view text = chunk.source.text();
  if (!chunk.source.ends_file || text.empty() || text.ends_with('\n')) return;
  chunk.source.buffer.push_back('\n');
  chunk.got_line_feed = true;
  const bool is_last_file = chunk.source.file + 1 == context.input.files.size();
  if (!is_last_file) ++chunk.bytes_read;
}

/// A document with lines missing would pass for a sound one, so `--errors skip` drops all of it.
void drop_damaged_document(ScannedChunk& chunk) {
  if (chunk.repairs.dropped_lines.empty()) return;
  chunk.source.buffer.resize(chunk.source.begin);
  chunk.repairs = {.count = 1, .first_line = chunk.repairs.first_line};
}

void clean_chunk(const ScanContext& context, ScannedChunk& chunk, Cleaner& cleaner) {
  SourceChunk& source = chunk.source;
  chunk.repairs = {};
  chunk.got_line_feed = false;
  chunk.bytes_read = source.bytes();
  if (source.rows) return;  // whoever reads the rows checks their texts
  if (source.overlong) throw overlong_error(context, source);
  cleaner.clean(source.buffer, source.begin, source.opened->encoding, chunk.repairs);
  chunk.bytes_read = source.text().size();
  if (context.request.source.options().unit.kind == Unit::Kind::file) {
    drop_damaged_document(chunk);
  } else {
    end_last_line(context, chunk);
  }
}

/// The encoder has numbered the lines that the cleaner left.
void restore_dropped_lines(std::span<const std::uint32_t> dropped, TagList& tags) {
  if (dropped.empty()) return;
  const std::string cleaned(tags.close());
  tags.clear();
  std::size_t passed = 0;
  RunDecoder runs(cleaned);
  while (std::optional<TagRun> run = runs.next()) {
    for (; run->rows != 0; run->skip(1)) {
      while (passed < dropped.size() && dropped[passed] <= run->line + passed) ++passed;
      tags.add({.line = run->line + passed, .metadata = run->metadata});
    }
  }
}

void encode_chunk(const ScanContext& context, ScannedChunk& chunk, ChunkEncoder& encoder) {
  EncodedChunk& encoded = chunk.encoded;
  encoded.outputs.resize(context.request.sinks.size());
  for (IdChunk& output : encoded.outputs) output.clear();
  encoded.lines = {};
  encoded.text_bytes = chunk.bytes_read;
  encoder.encode(chunk.source, encoded);
  for (IdChunk& output : encoded.outputs) {
    restore_dropped_lines(chunk.repairs.dropped_lines, output.tags);
    output.tags.close();
  }
  chunk.repairs.add_later(encoded.lines.skipped);
  chunk.repairs.add_later(encoded.lines.replaced);

  const ReadOptions& options = context.request.source.options();
  if (options.lines_are_paired) chunk.blank_lines = count_later_blank_lines(encoded.outputs[0].line_ends);
  if (options.words_are_aligned) chunk.first_odd_space = find_odd_space(chunk.source.text());
}

}  // namespace

void clean_and_encode(ScanContext& context, ScannedChunk& chunk) {
  ScanContext::Tools& tools = context.tools.local();
  try {
    clean_chunk(context, chunk, chunk.source.is_json ? tools.json_cleaner : tools.cleaner);
    encode_chunk(context, chunk, *tools.encoder);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::stopped) throw;
    chunk.failure = error;
  }
}

}  // namespace lmprep
