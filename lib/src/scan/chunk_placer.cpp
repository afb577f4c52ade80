#include "scan/chunk_placer.hpp"

#include "dataset/storage.hpp"

namespace lmprep {

ChunkPlacer::ChunkPlacer(ScanContext& context, std::size_t number, const Stream& stream)
    : context_(context),
      options_(context.request.source.options()),
      number_(number),
      stream_(stream),
      summary_{std::vector<Amount>(context.request.sinks.size())},
      open_ids_(context.request.sinks.size()) {}

void ChunkPlacer::place(ScannedChunk& chunk) {
  if (chunk.source.file != file_) lines_read_ = 0;
  file_ = chunk.source.file;
  is_in_array_ = chunk.source.is_from_array;
  throw_failures(chunk);
  note_first_findings(chunk);
  if (options_.lines_are_paired) count_paired_lines(chunk);
  chunk.places.clear();
  for (std::size_t output = 0; output < open_ids_.size(); ++output)
    chunk.places.push_back(append_to_output(output, chunk));
  add_to_sums(chunk);
}

void ChunkPlacer::throw_failures(const ScannedChunk& chunk) const {
  if (chunk.failure) {
    const Message& message = chunk.failure->message();
    fail(chunk.failure->kind(), message.text, line_in_file(chunk, message.line).line);
  }
  // Where the text's first record may lie elsewhere, the sums settle this.
  const bool is_at_start = number_ == 0 && !context_.input.follows_others && summary_.where.is_empty();
  if (const WhereTally& where = chunk.encoded.lines.where; !where.lacked_key.empty() && is_at_start)
    fail(ErrorKind::data, where.describe_lacked_key(), line_in_file(chunk, where.first_line).line);
  const bool is_dropped_alike = chunk.source.is_json && options_.sides_skip_alike;
  if (!chunk.repairs.dropped_lines.empty() && options_.lines_are_paired && !is_dropped_alike) {
    fail(ErrorKind::data,
         "invalid text, and --errors skip would shift the pairs by dropping this line; use --errors replace",
         lines_read_ + chunk.repairs.first_line);
  }
}

void ChunkPlacer::note_first_findings(const ScannedChunk& chunk) {
  const std::optional<std::size_t>& lone_cr = chunk.encoded.lines.first_lone_cr;
  if (lone_cr && !summary_.first_lone_cr) summary_.first_lone_cr = line_in_file(chunk, *lone_cr + 1);
  if (chunk.first_odd_space && !summary_.first_odd_space)
    summary_.first_odd_space = line_in_file(chunk, *chunk.first_odd_space);
  if (chunk.repairs.count != 0 && !summary_.first_repair)
    summary_.first_repair = FileLine{file_, lines_read_ + chunk.repairs.first_line};
}

void ChunkPlacer::count_paired_lines(const ScannedChunk& chunk) {
  LineEndings endings = chunk.encoded.lines.endings;
  endings.line_feeds = chunk.encoded.lines.count - endings.lone_crs - (chunk.got_line_feed ? 1 : 0);
  summary_.endings.append(endings, summary_.outputs[0].lines);

  const Buffer<std::uint32_t>& line_ends = chunk.encoded.outputs[0].line_ends;
  const bool first_is_blank = !line_ends.empty() && open_ids_[0] + line_ends[0] == 0;
  summary_.blank_lines += chunk.blank_lines + (first_is_blank ? 1 : 0);
}

ChunkPlace ChunkPlacer::append_to_output(std::size_t output, const ScannedChunk& scanned) {
  const IdChunk& chunk = scanned.encoded.outputs[output];
  std::uint64_t& open_ids = open_ids_[output];
  const bool ends_line = !chunk.line_ends.empty();
  const std::uint64_t first_line_ids = open_ids + (ends_line ? chunk.line_ends[0] : chunk.ids.size());
  // Only a line that spans chunks can be this long. One more token is its </s>.
  if (first_line_ids >= kLongestSentence) {
    fail(ErrorKind::data,
         "the sentence has more than the 2,147,483,647 tokens that an index can record; break it into lines",
         lines_read_ + 1);
  }
  Amount& size = summary_.outputs[output];
  const ChunkPlace place{number_, size, static_cast<std::uint32_t>(open_ids), file_};
  size += {scanned.encoded.text_bytes, chunk.ids.size(), chunk.line_ends.size(), chunk.document_ends.size(),
           scanned.input_lines()};
  open_ids = ends_line ? chunk.ids.size() - chunk.line_ends.back() : first_line_ids;
  return place;
}

void ChunkPlacer::add_to_sums(const ScannedChunk& chunk) {
  summary_.repairs += chunk.repairs.count;
  summary_.where += chunk.encoded.lines.where;
  summary_.bytes_read += chunk.bytes_read;
  summary_.claim_time += chunk.claim_time;
  summary_.encode_time += chunk.encode_time;
  context_.lines[file_] += chunk.encoded.lines.count;
  context_.input_lines[file_] += chunk.input_lines();
  lines_read_ += chunk.input_lines();
  context_.job.advance(chunk.source.stored_bytes);
}

FileLine ChunkPlacer::line_in_file(const ScannedChunk& chunk, std::uint64_t line) const {
  return {file_, lines_read_ + chunk.repairs.original_line(line)};
}

void ChunkPlacer::fail(ErrorKind kind, std::string cause, std::uint64_t line) const {
  const InputFile file = stream_.narrowed(context_.request.source.input().files[file_]);
  // A pipe cannot be read again to find the record's line.
  if (is_in_array_ && !file.can_reopen())
    throw Error(kind, "record " + std::to_string(line) + ": " + cause, file.name);
  const Message place = locate(file, options_, line, std::move(cause), context_.job.stop());
  throw Error(kind, place.text, place.path, place.line);
}

}  // namespace lmprep
