#include "store/output_plan.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "dataset/families/shard_content.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

using Role = Staging::Role;

std::string number_bytes(std::uint64_t number) { return std::string(bytes_of(std::array{number})); }

IndexShape shape_of(const Tally& tally, Format format) { return {format, tally.lines, tally.documents}; }

/// `header`, and then the bytes [begin, end) of `all_ids`.
FilePlan ids_plan(const FilePlan& all_ids, std::uint64_t begin, std::uint64_t end, std::string header) {
  FilePlan file;
  file.append_literal(std::move(header));
  for (const Segment& segment : all_ids.segments_within(begin, end)) {
    const std::uint64_t from = std::max(begin, segment.at);
    file.append_copy(segment.path, from - segment.at, std::min(end, segment.end()) - from);
  }
  return file;
}

FilePlan joined_ids(std::span<const EncodedPart> parts) {
  FilePlan file{".bin"};
  for (const EncodedPart& part : parts) file.append_copy(part.bin.path, 0, part.bin.digest.bytes);
  return file;
}

IndexPlace end_of(const Tally& tally) { return {tally.lines, tally.documents, tally.tokens}; }

/// The index of [begin, end) of all parts. Each of its arrays is pieces of the parts', with what lies before
/// a part added to their entries. That may be negative, and wraps around.
FilePlan joined_index(std::span<const EncodedPart> parts, IndexPlace begin, IndexPlace end, Format format) {
  const IndexShape shape{format, end.sentences - begin.sentences, end.documents - begin.documents};
  const IndexArrays whole = shape.arrays();
  std::map<std::uint64_t, FilePlan> arrays;  // by their place in the file
  arrays[0].append_literal(shape.header());
  if (whole.documents_at) arrays[*whole.documents_at].append_literal(number_bytes(0));
  IndexPlace before;
  for (const EncodedPart& part : parts) {
    const IndexArrays own = shape_of(part.tally, format).arrays();
    const IndexPlace after{before.sentences + part.tally.lines, before.documents + part.tally.documents,
                           before.tokens + part.tally.tokens};
    const auto copy = [&](std::uint64_t IndexPlace::*entries, std::uint64_t to, std::uint64_t from,
                          std::size_t width, std::uint64_t added) {
      const std::uint64_t first = std::clamp(begin.*entries, before.*entries, after.*entries);
      const std::uint64_t last = std::clamp(end.*entries, before.*entries, after.*entries);
      arrays[to].append_copy(part.index.path, from + width * (first - before.*entries),
                             width * (last - first), added);
    };
    const std::uint64_t sentences_before = before.sentences - begin.sentences;
    const std::uint64_t offset = (before.tokens - begin.tokens) * format.offset_step();
    copy(&IndexPlace::sentences, whole.sizes_at, own.sizes_at, shape.size_width(), 0);
    copy(&IndexPlace::sentences, whole.offsets_at, own.offsets_at, 8, offset);
    if (whole.numbers_at)
      copy(&IndexPlace::sentences, *whole.numbers_at, *own.numbers_at, 8, sentences_before);
    if (whole.documents_at)
      copy(&IndexPlace::documents, *whole.documents_at, *own.documents_at + 8, 8, sentences_before);
    before = after;
  }
  const std::uint64_t end_offset = (end.tokens - begin.tokens) * format.offset_step();
  if (whole.numbers_at) arrays[*whole.numbers_at].append_literal(number_bytes(shape.sentences));
  if (whole.end_offset_at) arrays[*whole.end_offset_at].append_literal(number_bytes(end_offset));

  FilePlan file{".idx", Role::marker};
  for (auto& [at, array] : arrays) {
    for (Segment& segment : array.segments) segment.at += at;
    std::ranges::move(array.segments, std::back_inserter(file.segments));
  }
  return file;
}

DatasetPlan dataset_of(const Tally& tally) { return {"", tally.lines, tally.tokens, tally.replaced}; }

DatasetPlan as_it_is(const EncodedPart& part) {
  DatasetPlan dataset = dataset_of(part.tally);
  dataset.files = {{".bin", Role::content, part.bin}, {".idx", Role::marker, part.index}};
  return dataset;
}

/// Empty parts are left out, since neither fairseq nor Megatron can map them.
std::vector<DatasetPlan> kept_datasets(std::span<const EncodedPart> parts) {
  std::vector<DatasetPlan> datasets;
  for (const EncodedPart& part : parts) {
    if (part.tally.lines != 0) datasets.push_back(as_it_is(part));
  }
  if (datasets.empty()) datasets.push_back(as_it_is(parts.front()));
  return datasets;
}

DatasetPlan joined_dataset(std::span<const EncodedPart> parts, const Tally& total, Format format) {
  if (parts.size() == 1) return as_it_is(parts.front());
  DatasetPlan dataset = dataset_of(total);
  dataset.files = {joined_ids(parts), joined_index(parts, {}, end_of(total), format)};
  return dataset;
}

std::vector<DatasetPlan> cut_datasets(std::span<const EncodedPart> parts, const OutputSpec& spec) {
  const FilePlan all_ids = joined_ids(parts);
  const std::size_t width = size_of(spec.format.id_type);
  std::vector<DatasetPlan> datasets;
  IndexPlace begin;
  for (const IndexPlace& end : spec.shard_ends) {
    DatasetPlan dataset{"", end.sentences - begin.sentences, end.tokens - begin.tokens};
    dataset.files = {ids_plan(all_ids, begin.tokens * width, end.tokens * width, ""),
                     joined_index(parts, begin, end, spec.format)};
    dataset.files.front().suffix = ".bin";
    datasets.push_back(std::move(dataset));
    begin = end;
  }
  return datasets;
}

/// In such a shard, a document may lack its beginning or its end, so none are counted.
std::vector<ShardContent> cut_anywhere(const ShardContent& whole, std::uint64_t most_tokens) {
  const Slices slices{whole.tokens, most_tokens};
  std::vector<ShardContent> shards;
  for (std::size_t shard = 0; shard < std::max<std::size_t>(slices.count(), 1); ++shard)
    shards.push_back({.format = whole.format, .tokens = slices.size(shard)});
  return shards;
}

std::vector<ShardContent> flat_contents(std::span<const EncodedPart> parts, const OutputPlan& output) {
  const OutputSpec& spec = output.spec;
  ShardContent whole{spec.format, spec.tokenizer_path, output.total.tokens, output.total.lines};
  for (const EncodedPart& part : parts) {
    whole.runs.push_back({part.index.path, part.bin.path, 0, part.tally.lines});
    for (const auto& [column, file] : part.columns) whole.runs.back().column_paths[column] = file.path;
  }
  const Cut cut = spec.format.family->cut();
  if (cut == Cut::never) return {whole};
  if (cut == Cut::anywhere) return cut_anywhere(whole, spec.shard_tokens);
  return cut_between_documents(whole, spec.shard_tokens);
}

Generator generator_of(WriteContent write, const ShardContent& content, bool reads_ids) {
  const auto write_file = [write, content](OutputFile& file, const std::stop_token& stop) {
    ShardContent stoppable = content;
    stoppable.stop = stop;
    write(stoppable, file);
  };
  Generator generator{write_file, {}, 8 * (reads_ids ? content.tokens : content.documents)};
  for (const DocumentRun& run : content.runs) {
    generator.sources.push_back(run.index_path);
    if (!reads_ids) continue;
    generator.sources.push_back(run.data_path);
    for (const auto& [column, path] : run.column_paths) generator.sources.push_back(path);
  }
  return generator;
}

std::vector<DatasetPlan> flat_datasets(std::span<const EncodedPart> parts, const OutputPlan& output) {
  const Format format = output.spec.format;
  const FlatLayout& layout = *format.family->flat;
  const FilePlan all_ids = joined_ids(parts);
  const std::vector<ShardContent> contents = flat_contents(parts, output);
  std::vector<DatasetPlan> datasets;
  std::uint64_t end = 0;
  for (const ShardContent& content : contents) {
    const std::uint64_t begin = std::exchange(end, end + content.tokens * size_of(format.id_type));
    const std::string header = layout.header != nullptr ? layout.header(format.id_type, content.tokens) : "";
    FilePlan data;
    if (layout.write_table != nullptr) {
      data.generator = generator_of(layout.write_table, content, true);
    } else if (parts.size() == 1 && contents.size() == 1 && header.empty()) {
      data.existing = parts.front().bin;
    } else {
      data = ids_plan(all_ids, begin, end, header);
    }
    data.suffix = format.family->data_suffix;
    data.role = Role::marker;

    DatasetPlan dataset{"", content.documents, content.tokens};
    dataset.files = {std::move(data)};
    for (const SideFile& side : layout.side_files)
      dataset.files.push_back(
          {.suffix = std::string(side.suffix), .generator = generator_of(side.write, content, false)});
    datasets.push_back(std::move(dataset));
  }
  return datasets;
}

/// Gives each dataset the range of each column that belongs to its tokens.
void add_columns(std::span<const EncodedPart> parts, OutputPlan& output) {
  for (const auto& [column, first_file] : parts.front().columns) {
    FilePlan all;
    std::map<std::uint64_t, ExistingFile> whole_files;  // by their first token
    for (const EncodedPart& part : parts) {
      const ExistingFile& file = part.columns.at(column);
      whole_files[all.bytes()] = file;
      all.append_copy(file.path, 0, file.digest.bytes);
    }
    std::uint64_t begin = 0;
    for (DatasetPlan& dataset : output.datasets) {
      const auto whole = whole_files.find(begin);
      const bool exists = whole != whole_files.end() && whole->second.digest.bytes == dataset.tokens;
      FilePlan file =
          exists ? FilePlan{.existing = whole->second} : ids_plan(all, begin, begin + dataset.tokens, "");
      file.suffix = output.spec.format.family->suffix_of(column);
      dataset.files.push_back(std::move(file));
      begin += dataset.tokens;
    }
  }
}

ExistingFile stage_file(Job& job, const FilePlan& plan, const std::string& name, Staging& staging) {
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
      plan->generator->write(*file, job_.stop());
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

// The first dataset goes last, so that a reader finds no `train` until all of its shards are there.
void stage_files(Job& job, std::vector<DatasetPlan>& datasets, Staging& staging) {
  GeneratorQueue generators(job);
  for (std::size_t number = datasets.size(); number-- > 0;) {
    for (FilePlan& file : datasets[number].files) {
      const std::string name = datasets[number].stem + file.suffix;
      if (file.generator && !file.existing) {
        generators.add(file, staging.create(name, file.role));
        continue;
      }
      file.existing = stage_file(job, file, name, staging);
      file.segments.clear();
    }
  }
  generators.run();
}

}  // namespace

std::vector<std::string> OutputPlan::stems() const {
  std::vector<std::string> all;
  for (const DatasetPlan& dataset : datasets) all.push_back(dataset.stem);
  return all;
}

OutputPlan plan_files(std::span<const EncodedPart> parts, OutputSpec spec) {
  const Format format = spec.format;
  const Family& family = *format.family;
  OutputPlan output{std::move(spec)};
  for (const EncodedPart& part : parts) output.total += part.tally;
  if (output.spec.keeps_parts) {
    output.is_sharded = true;
    output.datasets = kept_datasets(parts);
  } else if (!output.spec.shard_ends.empty()) {
    output.is_sharded = true;
    output.datasets = cut_datasets(parts, output.spec);
  } else if (family.index != nullptr) {
    output.datasets = {joined_dataset(parts, output.total, format)};
  } else {
    output.is_sharded = family.is_cut();
    output.datasets = flat_datasets(parts, output);
  }
  if (!family.is_table()) add_columns(parts, output);
  const std::string stem = join_path(output.spec.folder, output.spec.stem);
  const std::size_t count = output.datasets.size();
  for (std::size_t number = 0; number < count; ++number)
    output.datasets[number].stem = output.is_sharded ? family.shard_stem(stem, number, count) : stem;
  return output;
}

std::vector<OutputPlan> plan_files_of_each(std::span<const EncodedPart> parts,
                                           const std::vector<OutputSpec>& specs) {
  std::vector<OutputPlan> planned;
  for (std::size_t i = 0; i < parts.size(); ++i) planned.push_back(plan_files(parts.subspan(i, 1), specs[i]));
  return planned;
}

void list_inputs(const Input& input, Manifest& manifest) {
  for (const InputFile& file : input.files) manifest.inputs.push_back({file.name, file.stored_size()});
}

void stage_output(Job& job, OutputPlan& output, Manifest manifest, OutputSet& outputs) {
  job.begin_phase("write");
  const OutputSpec& spec = output.spec;
  manifest.family = spec.format.family->name;
  if (spec.keeps_parts) manifest.command = kKeptShardCommand;
  stage_files(job, output.datasets, outputs.staging());
  for (std::size_t number = 0; number < output.datasets.size(); ++number) {
    const DatasetPlan& dataset = output.datasets[number];
    manifest.files.clear();
    for (const FilePlan& file : dataset.files) manifest.files[file.suffix] = file.existing->digest;
    manifest.sentences = dataset.sentences;
    manifest.tokens = dataset.tokens;
    manifest.replaced = dataset.replaced;
    if (output.is_sharded) manifest.shard = {spec.stem, number, output.datasets.size()};
    outputs.add_manifest(dataset.stem, manifest);
  }
}

}  // namespace lmprep
