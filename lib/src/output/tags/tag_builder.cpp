#include "output/tags/tag_builder.hpp"

#include <fmt/core.h>

#include <vector>

#include "base/utf8.hpp"

namespace lmprep {
namespace {

/// Where a file of the scan's input begins, which may be a portion that goes on from the one before.
struct FileStart {
  /// The lines of the scan before the file's first portion.
  std::uint64_t line = 0;
  /// That portion is an earlier shard's.
  bool is_open = true;
};

/// One for each file, after one for what comes before them all.
std::vector<FileStart> find_file_starts(const Input& input, const ScanResult& scanned) {
  std::vector<FileStart> starts(1);
  for (std::size_t file = 0; file < input.files.size(); ++file) {
    const Portion& portion = input.files[file].portion;
    const bool goes_on = portion.begin != 0 || portion.skipped_lines != 0;
    starts.push_back(goes_on ? starts.back() : FileStart{scanned.first_input_lines[file], false});
  }
  return starts;
}

}  // namespace

void TagBuilder::add(const ChunkPlace& place, std::string_view /*text*/, const IdChunk& chunk) {
  // A sentence is a row, unless there are documents. So this sum grows with each row.
  const std::uint64_t order = place.start.lines + place.start.documents;
  spool_.add({place.stream, order, place.file, place.start.input_lines}, chunk.tags.bytes());
  spool_.count_delimiters(std::span<const std::uint32_t>(chunk.ids));
}

void TagBuilder::finish(const Input& input, const ScanResult& scanned, std::size_t output,
                        EncodedPart& part) {
  const std::vector<FileStart> starts = find_file_starts(input, scanned);
  const Placement& placement = scanned.outputs[output];
  TagStats& stats = part.stats.tags;
  const auto name_of = [&](std::uint64_t file) { return input.files[file].name; };
  spool_.finish(part, name_of, [&](const TagSpool::Place& place, TagRun& run) {
    const FileStart& start = starts[place.file + 1];
    run.file = place.file;
    run.line += placement.origins[place.section].input_lines + place.line - start.line;
    if (start.is_open) stats.open_rows += run.rows;
  });
  stats.last_file_lines = placement.total.input_lines - starts.back().line;
  stats.begins_last_file = !starts.back().is_open;
}

void warn_of_unmet_keys(Job& job, std::span<const OutputPlan> outputs, const std::string& input_name) {
  TextStats all;
  for (const OutputPlan& output : outputs) all += output.total;
  for (const std::string& key : outputs.front().spec.kept_keys) {
    if (all.lines == 0 || all.tags.types.contains(key)) continue;
    job.warn_once(
        {fmt::format("--keep names the key {}, which no record has; check its spelling", excerpt(key)),
         input_name});
  }
}

}  // namespace lmprep
