#include "scan/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "run/machine.hpp"
#include "scan/strand_scan.hpp"

namespace lmprep {
namespace {

/// Enough chunks under way that a slow one leaves no worker idle.
constexpr std::size_t kSeatsPerWorker = 3;

std::vector<Strand> begin_strands(const ScanRequest& request) {
  bool in_order = false;
  for (const std::vector<Sink*>& sinks : request.sinks)
    in_order |= std::ranges::any_of(sinks, &Sink::needs_order);
  std::vector<Strand> strands = request.source.strands(in_order);
  for (const std::vector<Sink*>& sinks : request.sinks) {
    for (Sink* sink : sinks) sink->begin(strands.size() == 1);
  }
  return strands;
}

std::size_t strands_at_once(Job& job, const Source& source, std::uint64_t strands) {
  const std::uint64_t window_bytes = std::max<std::uint64_t>(source.window_bytes(), 1);
  const std::uint64_t by_memory = job.budget().decoder_bytes / window_bytes;
  const std::uint64_t limit = std::min({by_memory, open_file_limit() / 4, strands});
  return std::clamp<std::size_t>(limit, 1, job.workers().size());
}

std::vector<StrandSummary> scan_strands(ScanContext& context, const std::vector<Strand>& strands) {
  Workers& workers = context.job.workers();
  const std::size_t lanes = strands_at_once(context.job, context.request.source, strands.size());
  const std::size_t seats = divide_up(kSeatsPerWorker * workers.size(), lanes);
  std::vector<StrandSummary> summaries(strands.size());
  std::atomic<std::size_t> next = 0;
  workers.for_each(lanes, [&](std::size_t /*lane*/) {
    while (!context.failure.has_failed()) {
      const std::size_t number = next++;
      if (number >= strands.size()) return;
      summaries[number] = scan_strand(context, number, strands[number], seats);
    }
  });
  context.failure.rethrow();
  context.tools.drain(workers, [](ScanContext::Tools& tools) { tools.encoder->finish(); });
  return summaries;
}

ScanResult add_up(const ScanContext& context, const std::vector<StrandSummary>& summaries) {
  ScanResult result{.outputs = std::vector<Placement>(context.request.sinks.size()),
                    .first_lines = std::vector<std::uint64_t>(context.lines.size())};
  std::exclusive_scan(context.lines.begin(), context.lines.end(), result.first_lines.begin(),
                      std::uint64_t{0});
  for (const StrandSummary& summary : summaries) {
    for (std::size_t output = 0; output < result.outputs.size(); ++output) {
      Placement& placement = result.outputs[output];
      placement.origins.push_back(placement.total);
      placement.total += summary.outputs[output];
    }
    result.repairs += summary.repairs;
    result.bytes_read += summary.bytes_read;
    result.blank_lines += summary.blank_lines;
  }
  return result;
}

std::string describe_repairs(const ReadOptions& options, std::uint64_t count) {
  if (options.text.errors == InvalidText::skip)
    return fmt::format("skipped {} {}, the first of them here", count, options.skipped_things);
  return fmt::format("replaced {} invalid sequence(s) by U+FFFD, the first of them here", count);
}

void warn_of_sightings(ScanContext& context, const std::vector<StrandSummary>& summaries,
                       ScanResult& result) {
  const Source& source = context.request.source;
  const auto warn_at = [&](std::optional<Spot> StrandSummary::*kind,
                           std::string text) -> std::optional<Message> {
    const auto first =
        std::ranges::find_if(summaries, [&](const auto& summary) { return bool(summary.*kind); });
    if (first == summaries.end()) return std::nullopt;
    const Spot spot = *((*first).*kind);
    const InputFile& file = source.input().files[spot.file];
    Message message = locate(file, source.options(), spot.line, std::move(text), context.job.stop());
    context.job.warn(message);
    return message;
  };
  warn_at(&StrandSummary::first_repair, describe_repairs(source.options(), result.repairs));
  result.first_lone_cr =
      warn_at(&StrandSummary::first_lone_cr,
              "a lone CR ends a line here, as in fairseq; if it is a stray one, pass --line-ends lf");
  warn_at(&StrandSummary::first_odd_space,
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
  const std::vector<StrandSummary> summaries = scan_strands(context, begin_strands(request));
  ScanResult result = add_up(context, summaries);
  warn_of_sightings(context, summaries, result);
  return result;
}

}  // namespace lmprep
