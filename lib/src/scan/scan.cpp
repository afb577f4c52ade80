#include "scan/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "lmprep/wording.hpp"
#include "run/machine.hpp"
#include "scan/stream_scan.hpp"

namespace lmprep {
namespace {

std::vector<Stream> begin_streams(Job& job, const ScanRequest& request) {
  bool in_order = false;
  for (const std::vector<Sink*>& sinks : request.sinks)
    in_order |= std::ranges::any_of(sinks, &Sink::needs_order);
  std::vector<Stream> streams = request.source.streams(job, in_order);
  for (const std::vector<Sink*>& sinks : request.sinks) {
    for (Sink* sink : sinks) sink->begin(streams.size() == 1);
  }
  return streams;
}

std::size_t streams_at_once(Job& job, const Source& source, std::uint64_t streams) {
  const std::uint64_t window_bytes = std::max<std::uint64_t>(source.window_bytes(), 1);
  const std::uint64_t by_memory = job.budget().decoder_bytes / window_bytes;
  // A table's block is held as it is stored, as it is decoded, and as rows.
  constexpr std::uint64_t kCopiesOfBlock = 4;
  const std::uint64_t by_blocks =
      job.budget().total_bytes / kCopiesOfBlock / std::max<std::uint64_t>(source.block_bytes(), 1);
  const std::uint64_t limit = std::min({by_memory, by_blocks, open_file_limit() / 4, streams});
  return std::clamp<std::size_t>(limit, 1, job.workers().size());
}

std::vector<StreamSummary> scan_streams(ScanContext& context, const std::vector<Stream>& streams) {
  Workers& workers = context.job.workers();
  const std::size_t lanes = streams_at_once(context.job, context.request.source, streams.size());
  const std::size_t slots = divide_up(kSlotsPerWorker * workers.size(), lanes);
  std::vector<StreamSummary> summaries(streams.size());
  context.longest_stream = static_cast<std::size_t>(
      std::ranges::max_element(streams, {}, &Stream::stored_bytes) - streams.begin());
  std::atomic<std::size_t> next = 0;
  workers.for_each(lanes, [&](std::size_t /*lane*/) {
    while (!context.failure.has_failed()) {
      const std::size_t number = next++;
      if (number >= streams.size()) return;
      summaries[number] = scan_stream(context, number, streams[number], slots);
    }
  });
  context.failure.rethrow();
  context.tools.drain(workers, [](ScanContext::Tools& tools) { tools.encoder->finish(); });
  return summaries;
}

std::vector<std::uint64_t> sums_before_each(const std::vector<std::atomic<std::uint64_t>>& counts) {
  std::vector<std::uint64_t> sums(counts.size());
  for (std::size_t i = 1; i < counts.size(); ++i) sums[i] = sums[i - 1] + counts[i - 1];
  return sums;
}

ScanResult add_up(const ScanContext& context, const std::vector<StreamSummary>& summaries) {
  ScanResult result{.outputs = std::vector<Placement>(context.request.sinks.size()),
                    .first_lines = sums_before_each(context.lines),
                    .first_input_lines = sums_before_each(context.input_lines)};
  for (const StreamSummary& summary : summaries) {
    if (!result.outputs.empty()) result.endings.append(summary.endings, result.outputs[0].total.lines);
    for (std::size_t output = 0; output < result.outputs.size(); ++output) {
      Placement& placement = result.outputs[output];
      placement.origins.push_back(placement.total);
      placement.total += summary.outputs[output];
    }
    result.repairs += summary.repairs;
    result.where += summary.where;
    result.bytes_read += summary.bytes_read;
    result.blank_lines += summary.blank_lines;
  }
  return result;
}

std::string describe_repairs(const ReadOptions& options, std::uint64_t count) {
  const std::string_view place = count == 1 ? " here" : ", the first of them here";
  const std::string skipped = options.skips_records ? counted(count, "invalid record")
                                                    : counted(count, "line") + " with invalid text";
  if (options.text.errors == InvalidText::skip) return fmt::format("skipped {}{}", skipped, place);
  return fmt::format("replaced {} by U+FFFD{}", counted(count, "invalid sequence"), place);
}

/// For a file whose decoding takes well over one worker's share of the work, and long enough to matter.
void warn_of_serial_decoding(ScanContext& context, const Stream& stream,
                             const std::vector<StreamSummary>& summaries) {
  const Clock::duration decoding = summaries[context.longest_stream].claim_time;
  Clock::duration all_work{};
  for (const StreamSummary& summary : summaries) all_work += summary.claim_time + summary.encode_time;
  const auto workers = static_cast<Clock::rep>(context.job.workers().size());
  const bool holds_back = 2 * workers * decoding > 3 * all_work && decoding > std::chrono::milliseconds(250);
  const Source& source = context.request.source;
  if (!holds_back || source.window_bytes() == 0 || stream.end != stream.begin + 1 || stream.piece) return;
  const InputFile& file = source.input().files[stream.begin];
  if (!file.can_reopen()) return;  // a pipe's writer may be what is slow
  std::string_view remedy = "split it into several files, or compress it in frames with pzstd or bgzip";
  if (source.is_table(stream.begin)) remedy = "write it as Parquet with row groups of 100 MB or less";
  if (source.is_cut_in_order(stream.begin)) remedy = "split it into several files, or unpack it";
  context.job.warn_once(
      {fmt::format("only one worker can decode this file, and the others waited for it; {}", remedy),
       file.name});
}

void warn_of_findings(ScanContext& context, const std::vector<Stream>& streams,
                      const std::vector<StreamSummary>& summaries, ScanResult& result) {
  const Source& source = context.request.source;
  const auto warn_at = [&](std::optional<FileLine> StreamSummary::*kind,
                           std::string text) -> std::optional<Message> {
    const auto first =
        std::ranges::find_if(summaries, [&](const auto& summary) { return bool(summary.*kind); });
    if (first == summaries.end()) return std::nullopt;
    const FileLine place = *((*first).*kind);
    const Stream& stream = streams[static_cast<std::size_t>(first - summaries.begin())];
    const InputFile file = stream.narrowed(source.input().files[place.file]);
    Message message = locate(file, source.options(), place.line, std::move(text), context.job.stop());
    context.job.warn(message);
    return message;
  };
  warn_at(&StreamSummary::first_repair, describe_repairs(source.options(), result.repairs));
  result.first_lone_cr =
      warn_at(&StreamSummary::first_lone_cr,
              "a lone CR ends a line here, as in fairseq; if it is a stray one, pass --line-ends lf");
  warn_at(&StreamSummary::first_odd_space,
          "a no-break or other unusual space splits words here, as in fairseq, but not in aligners such as "
          "fast_align, so the positions after it may be shifted; replace such spaces and align again");
  const bool is_empty = std::ranges::all_of(context.lines, [](std::uint64_t lines) { return lines == 0; });
  if (is_empty && !source.input().partial) context.job.warn({"the input is empty", source.input().name});
}

}  // namespace

ScanResult scan(Job& job, const ScanRequest& request) {
  job.begin_phase("scan");
  job.begin_progress(request.source.input().name, request.source.input().stored_size());
  ScanContext context(job, request);
  const std::vector<Stream> streams = begin_streams(job, request);
  const std::vector<StreamSummary> summaries = scan_streams(context, streams);
  ScanResult result = add_up(context, summaries);
  if (const Input& input = request.source.input(); !input.partial) result.where.conclude(input.name);
  warn_of_findings(context, streams, summaries, result);
  warn_of_serial_decoding(context, streams[context.longest_stream], summaries);
  return result;
}

}  // namespace lmprep
