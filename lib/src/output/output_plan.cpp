#include "output/output_plan.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "dataset/formats/shard_content.hpp"
#include "output/index_plan.hpp"
#include "output/tags/tag_plan.hpp"

namespace lmprep {
namespace {

using Role = Staging::Role;

/// One file of each part, end to end: their ids, or one of their columns.
class JoinedFiles {
 public:
  static JoinedFiles of_ids(std::span<const EncodedPart> parts) {
    JoinedFiles joined;
    for (const EncodedPart& part : parts) joined.append(part, part.bin);
    return joined;
  }

  static JoinedFiles of_column(std::span<const EncodedPart> parts, Column column) {
    JoinedFiles joined;
    for (const EncodedPart& part : parts) joined.append(part, part.columns.at(column));
    return joined;
  }

  /// A file of `header` and then the bytes [begin, end). If that is just one part's file, nothing is copied.
  FilePlan slice(std::uint64_t begin, std::uint64_t end, std::string header = {}) const {
    const auto whole = reusable_.find(begin);
    if (header.empty() && whole != reusable_.end() && whole->second.digest.bytes == end - begin)
      return {.existing = whole->second};

    FilePlan file;
    file.append_literal(std::move(header));
    for (const Segment& segment : all_.segments_within(begin, end)) {
      const std::uint64_t from = std::max(begin, segment.at);
      file.append_copy(segment.path, from - segment.at, std::min(end, segment.end()) - from);
    }
    return file;
  }

 private:
  void append(const EncodedPart& part, const ExistingFile& file) {
    if (!part.is_input && file.digest.bytes != 0) reusable_[all_.bytes()] = file;
    all_.append_copy(file.path, 0, file.digest.bytes);
  }

  FilePlan all_;
  std::map<std::uint64_t, ExistingFile> reusable_;  ///< By their first byte.
};

DatasetPlan dataset_of_part(const EncodedPart& part, const Format& format, std::uint64_t first_row = 0) {
  DatasetPlan dataset{"", part.stats.lines, part.stats.tokens, part.stats.replaced};
  dataset.files = {{".bin", Role::content, part.bin}, {".idx", Role::marker, part.index}};
  dataset.first_row = first_row;
  dataset.rows = part.size().rows(format);
  return dataset;
}

/// Empty parts are left out, since neither fairseq nor Megatron can map them.
std::vector<DatasetPlan> kept_datasets(std::span<const EncodedPart> parts, const Format& format) {
  std::vector<DatasetPlan> datasets;
  std::uint64_t first_row = 0;
  for (const EncodedPart& part : parts) {
    if (part.stats.lines != 0) datasets.push_back(dataset_of_part(part, format, first_row));
    first_row += part.size().rows(format);
  }
  if (datasets.empty()) datasets.push_back(dataset_of_part(parts.front(), format));
  return datasets;
}

std::vector<IndexPlace> indexed_shard_ends(std::span<const EncodedPart> parts, const OutputPlan& output) {
  const OutputSpec& spec = output.spec;
  if (!spec.shard_ends.empty()) return spec.shard_ends;
  if (spec.shard_tokens != kNoShardLimit) return find_shard_ends(parts, spec.shard_tokens);
  return {{output.total.lines, output.total.documents, output.total.tokens}};
}

std::vector<DatasetPlan> indexed_datasets(std::span<const EncodedPart> parts, const OutputPlan& output) {
  const Format& format = output.spec.format();
  if (output.spec.keeps_parts) return kept_datasets(parts, format);
  const std::vector<IndexPlace> ends = indexed_shard_ends(parts, output);
  if (ends.size() == 1 && parts.size() == 1 && !parts.front().is_input)
    return {dataset_of_part(parts.front(), format)};

  const Storage storage = output.spec.storage;
  const JoinedFiles all_ids = JoinedFiles::of_ids(parts);
  const std::size_t width = size_of(storage.id_type);
  std::vector<DatasetPlan> datasets;
  IndexPlace begin;
  for (const IndexPlace& end : ends) {
    FilePlan ids = all_ids.slice(begin.tokens * width, end.tokens * width);
    ids.suffix = ".bin";
    DatasetPlan dataset{"", end.sentences - begin.sentences, end.tokens - begin.tokens};
    dataset.first_row = begin.rows(format);
    dataset.rows = end.rows(format) - dataset.first_row;
    dataset.files.push_back(std::move(ids));
    dataset.files.push_back(plan_index(parts, begin, end, storage));
    datasets.push_back(std::move(dataset));
    begin = end;
  }
  // Nothing says where in a part its unknown words lie, so shards go without their count.
  if (datasets.size() == 1) datasets.front().replaced = output.total.replaced;
  return datasets;
}

/// In such a shard, a document may lack its beginning or its end, so none are counted.
std::vector<ShardContent> cut_anywhere(const ShardContent& whole, std::uint64_t most_tokens) {
  const Slices slices{whole.tokens, most_tokens};
  std::vector<ShardContent> shards;
  for (std::size_t shard = 0; shard < std::max<std::size_t>(slices.count(), 1); ++shard)
    shards.push_back({.storage = whole.storage, .tokens = slices.size(shard)});
  return shards;
}

std::vector<ShardContent> flat_contents(std::span<const EncodedPart> parts, const OutputPlan& output) {
  const OutputSpec& spec = output.spec;
  ShardContent whole{spec.storage, spec.tokenizer_name, output.total.tokens, output.total.lines};
  for (const EncodedPart& part : parts) {
    DocumentRun run{part.index.path, part.bin.path, 0, part.stats.lines};
    for (const auto& [column, file] : part.columns) run.column_paths[column] = file.path;
    whole.runs.push_back(std::move(run));
  }
  const Cut cut = spec.format().cut();
  if (cut == Cut::never) return {whole};
  if (cut == Cut::anywhere) return cut_anywhere(whole, spec.shard_tokens);
  return cut_between_documents(whole, spec.shard_tokens);
}

Generator generator_of(WriteContent write, const ShardContent& content, bool reads_ids) {
  const auto write_file = [write, content](OutputFile& file, const Crew& crew) {
    ShardContent crewed = content;
    crewed.crew = crew;
    write(crewed, file);
  };
  Generator generator{write_file, {}, 8 * (reads_ids ? content.tokens : content.documents)};
  for (const DocumentRun& run : content.runs) {
    generator.sources.push_back(run.index_path);
    if (!reads_ids) continue;
    generator.sources.push_back(run.data_path);
    for (const auto& [column, path] : run.column_paths) generator.sources.push_back(path);
  }
  for (const TagRange& range : content.tags) generator.sources.push_back(range.tags->path());
  return generator;
}

/// A flat format has no index, so its data file is the marker.
std::vector<DatasetPlan> flat_datasets(std::span<const EncodedPart> parts, const JoinedTags& tags,
                                       const OutputPlan& output) {
  const Storage storage = output.spec.storage;
  const FlatLayout& layout = *storage.format->flat;
  const JoinedFiles all_ids = JoinedFiles::of_ids(parts);
  std::vector<DatasetPlan> datasets;
  std::uint64_t begin = 0;
  std::uint64_t first_row = 0;
  for (ShardContent& content : flat_contents(parts, output)) {
    const std::uint64_t end = begin + content.tokens * size_of(storage.id_type);
    FilePlan data;
    if (layout.write_table != nullptr) {
      content.kept_keys = output.spec.kept_keys;
      content.kept_types = output.total.tags.types;
      if (!content.kept_keys.empty()) content.tags = tags.ranges(first_row, content.documents);
      data.generator = generator_of(layout.write_table, content, /*reads_ids=*/true);
    } else if (layout.header != nullptr) {
      data = all_ids.slice(begin, end, layout.header(storage.id_type, content.tokens));
    } else {
      data = all_ids.slice(begin, end);
    }
    data.suffix = storage.format->data_suffix;
    data.role = Role::marker;

    DatasetPlan dataset{"", content.documents, content.tokens};
    dataset.first_row = std::exchange(first_row, first_row + content.documents);
    dataset.rows = content.documents;
    dataset.files.push_back(std::move(data));
    for (const SideFile& side : layout.side_files) {
      FilePlan file{std::string(side.suffix)};
      file.generator = generator_of(side.write, content, /*reads_ids=*/false);
      dataset.files.push_back(std::move(file));
    }
    datasets.push_back(std::move(dataset));
    begin = end;
  }
  return datasets;
}

/// Gives each dataset the range of each column that belongs to its tokens.
void add_columns(std::span<const EncodedPart> parts, OutputPlan& output) {
  for (const auto& [column, first_file] : parts.front().columns) {
    const JoinedFiles all_values = JoinedFiles::of_column(parts, column);
    std::uint64_t begin = 0;
    for (DatasetPlan& dataset : output.datasets) {
      FilePlan file = all_values.slice(begin, begin + dataset.tokens);
      file.suffix = output.spec.format().suffix_of(column);
      dataset.files.push_back(std::move(file));
      begin += dataset.tokens;
    }
  }
}

void add_tags(const JoinedTags& tags, OutputPlan& output) {
  std::uint64_t first_token = 0;
  for (DatasetPlan& dataset : output.datasets) {
    if (std::optional<FilePlan> file = tags.plan(dataset, first_token))
      dataset.files.push_back(std::move(*file));
    first_token += dataset.tokens;
  }
}

ExistingFile copy_or_adopt(Job& job, const FilePlan& plan, const std::string& name, Staging& staging) {
  if (const std::optional<ExistingFile>& file = plan.existing)
    return {staging.adopt(name, plan.role, file->path, file->digest, job.workers().loop()), file->digest};
  OutputFile& file = staging.create(name, plan.role);
  job.begin_progress(file.name(), plan.bytes());
  file.reserve(plan.bytes());
  plan.for_each_piece(0, plan.bytes(), job.workers().loop(), [&](std::uint64_t at, std::string_view bytes) {
    file.write_at(at, bytes);
    job.advance(bytes.size());
  });
  file.close();
  return {file.path(), file.digest()};
}

/// A generator runs on one thread, so several run at once. Only their files are open meanwhile.
class GeneratorQueue {
 public:
  explicit GeneratorQueue(Job& job) : job_(job) {}

  void add(FilePlan& plan, OutputFile& file) {
    waiting_.emplace_back(&plan, &file);
    if (waiting_.size() == kFilesForEachWorker * job_.workers().size()) run();
  }

  void run() {
    job_.workers().for_each(waiting_.size(), [&](std::size_t place) {
      const auto [plan, file] = waiting_[place];
      plan->generator->write(*file, crew_for(job_, waiting_.size()));
      file->close();
      plan->existing = {file->path(), file->digest()};
    });
    waiting_.clear();
  }

 private:
  static constexpr std::size_t kFilesForEachWorker = 2;

  Job& job_;
  std::vector<std::pair<FilePlan*, OutputFile*>> waiting_;
};

}  // namespace

std::vector<std::string> OutputPlan::stems() const {
  std::vector<std::string> all;
  for (const DatasetPlan& dataset : datasets) all.push_back(dataset.stem);
  return all;
}

OutputPlan plan_files(std::span<const EncodedPart> parts, OutputSpec spec) {
  OutputPlan output{std::move(spec)};
  for (const EncodedPart& part : parts) output.total += part.stats;
  check_shard_count(output.spec, output.total.tokens, output.total.lines);

  const Format& format = output.spec.format();
  const JoinedTags tags(parts, output.spec);
  output.datasets =
      format.index != nullptr ? indexed_datasets(parts, output) : flat_datasets(parts, tags, output);
  if (!format.is_table()) add_columns(parts, output);  // a table holds them itself
  add_tags(tags, output);
  for (std::size_t number = 0; number < output.datasets.size(); ++number)
    output.datasets[number].stem = output.spec.stem_of_shard(number, output.datasets.size());
  return output;
}

std::vector<OutputPlan> plan_files_of_each(std::span<const EncodedPart> parts,
                                           const std::vector<OutputSpec>& specs) {
  std::vector<OutputPlan> planned;
  for (std::size_t i = 0; i < parts.size(); ++i) planned.push_back(plan_files(parts.subspan(i, 1), specs[i]));
  return planned;
}

// The first shard is staged last, and so published last: fairseq finds no `train` until all of it is there.
void write_files(Job& job, OutputPlan& output, Staging& staging) {
  GeneratorQueue generators(job);
  for (auto dataset = output.datasets.rbegin(); dataset != output.datasets.rend(); ++dataset) {
    for (FilePlan& file : dataset->files) {
      const std::string name = dataset->name_of(file);
      if (file.generator && !file.existing) {
        generators.add(file, staging.create(name, file.role));
        continue;
      }
      file.existing = copy_or_adopt(job, file, name, staging);
      file.segments.clear();
    }
  }
  generators.run();
}

}  // namespace lmprep
