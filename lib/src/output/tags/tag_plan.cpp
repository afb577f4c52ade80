// A shard has a tag for each row that a reader of that shard alone would find. Where only the delimiter shows
// the rows, those are not quite the documents that were written: a cut may go through one, and a text may
// hold the delimiter. Each such piece has the tag of its document.
#include "output/tags/tag_plan.hpp"

#include <algorithm>
#include <utility>

#include "base/stop.hpp"
#include "dataset/formats/shard_content.hpp"

namespace lmprep {
namespace {

std::uint64_t count_delimited_rows(std::span<const std::uint32_t> ids, std::uint32_t delimiter, bool leads) {
  if (ids.empty()) return 0;
  const std::span<const std::uint32_t> inner = leads ? ids.subspan(1) : ids.first(ids.size() - 1);
  return 1 + static_cast<std::uint64_t>(std::ranges::count(inner, delimiter));
}

}  // namespace

JoinedTags::JoinedTags(std::span<const EncodedPart> parts, const OutputSpec& spec)
    : parts_(parts), spec_(spec) {
  std::uint64_t lines_before = 0;
  for (const EncodedPart& part : parts) {
    const TagStats& stats = part.stats.tags;
    const std::uint64_t rows = part.size().rows(spec.format());
    auto tags = part.tags ? std::make_shared<const ShardTags>(part.tags->path) : part.input_tags;
    wholes_.push_back({std::move(tags), 0, rows, stats.open_rows, lines_before});
    lines_before = (stats.begins_last_file ? 0 : lines_before) + stats.last_file_lines;
    first_rows_.push_back(first_rows_.back() + rows);
    first_tokens_.push_back(first_tokens_.back() + part.stats.tokens);
    has_inner_delimiters_ |= spec.is_read_by_delimiter() && stats.delimiters != rows;
  }
}

std::vector<TagRange> JoinedTags::ranges(std::uint64_t first_row, std::uint64_t rows) const {
  std::vector<TagRange> found;
  for (const std::uint64_t end = first_row + rows; first_row < end;) {
    const std::size_t part = part_holding(first_rows_, first_row);
    TagRange& range = found.emplace_back(wholes_[part]);
    range.begin = first_row - first_rows_[part];
    first_row = std::min(end, first_rows_[part + 1]);
    range.end = first_row - first_rows_[part];
  }
  return found;
}

std::uint64_t JoinedTags::row_holding(std::uint64_t token) const {
  const std::size_t part = part_holding(first_tokens_, token);
  const DatasetReader reader(parts_[part].index.path, parts_[part].bin.path);
  return first_rows_[part] + end_of_fitting(reader, 0, token - first_tokens_[part]);
}

std::optional<FilePlan> JoinedTags::plan(const DatasetPlan& dataset, std::uint64_t first_token) const {
  if (!wholes_.front().tags || (spec_.is_read_by_delimiter() && !spec_.tokenizer.delimiter))
    return std::nullopt;
  std::uint64_t first_row = dataset.first_row;
  std::uint64_t rows = dataset.rows;
  if (spec_.format().cut() == Cut::anywhere && dataset.tokens != 0) {
    first_row = row_holding(first_token);
    rows = row_holding(first_token + dataset.tokens - 1) + 1 - first_row;
  }

  FilePlan file{std::string(kTagsSuffix)};
  if (has_inner_delimiters_) {
    file.generator = dividing_generator_of(first_row, rows, first_token, dataset.tokens);
    return file;
  }
  if (rows != 0) {
    const std::size_t part = part_holding(first_rows_, first_row);
    const bool is_all_of_part = first_rows_[part] == first_row && wholes_[part].end == rows;
    if (is_all_of_part && wholes_[part].open_rows == 0) file.existing = parts_[part].tags;
  }
  if (!file.existing) file.generator = generator_of(first_row, rows);
  return file;
}

Generator JoinedTags::generator_of(std::uint64_t first_row, std::uint64_t rows) const {
  Generator generator;
  const std::vector<TagRange> own = ranges(first_row, rows);
  for (const TagRange& range : own) {
    if (range.tags->are_recorded()) generator.sources.push_back(range.tags->path());
  }
  generator.effort = spec_.kept_keys.empty() ? rows : 64 * rows;
  generator.write = [own](OutputFile& file, const Crew& crew) {
    TagRangeCursor cursor(own);
    TagWriter writer(file, [&](std::uint64_t number) { return cursor.file_name(number); });
    while (const std::optional<TagRun> run = cursor.next()) {
      throw_if_stopped(crew.stop);
      writer.add(*run);
    }
    writer.finish();
  };
  return generator;
}

Generator JoinedTags::dividing_generator_of(std::uint64_t first_row, std::uint64_t rows,
                                            std::uint64_t first_token, std::uint64_t tokens) const {
  Generator generator = generator_of(first_row, rows);
  generator.effort += 8 * tokens;
  const std::vector<TagRange> own = ranges(first_row, rows);
  ShardContent content;
  std::uint64_t skipped = 0;  // of the first document's tokens
  for (const TagRange& range : own) {
    const std::size_t number = part_holding(first_rows_, first_row);
    const EncodedPart& part = parts_[number];
    if (content.runs.empty()) {
      const DatasetReader reader(part.index.path, part.bin.path);
      skipped = first_token - first_tokens_[number] - reader.read_extents(range.begin, 1)[0].start;
    }
    content.runs.push_back({part.index.path, part.bin.path, range.begin, range.end - range.begin});
    generator.sources.insert(generator.sources.end(), {part.index.path, part.bin.path});
    first_row += range.end - range.begin;
  }

  const std::uint32_t delimiter = spec_.tokenizer.delimiter.value();
  const bool leads = spec_.format().delimiter_leads();
  generator.write = [=](OutputFile& file, const Crew& crew) {
    TagRangeCursor cursor(own);
    TagWriter writer(file, [&](std::uint64_t number) { return cursor.file_name(number); });
    ShardContent stoppable = content;
    stoppable.crew = crew;
    std::uint64_t before = skipped;
    std::uint64_t left = tokens;
    stoppable.for_each_document([&](SentenceCursor& document) {
      std::span<const std::uint32_t> ids = document.ids().subspan(std::exchange(before, 0));
      ids = ids.first(std::min<std::uint64_t>(ids.size(), left));
      left -= ids.size();
      TagRun run = cursor.next(1).value();
      run.step = 0;
      run.rows = count_delimited_rows(ids, delimiter, leads);
      writer.add(run);
    });
    writer.finish();
  };
  return generator;
}

}  // namespace lmprep
