#include "store/assembly.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace lmprep {
namespace {

using Role = Staging::Role;

std::string number_bytes(std::uint64_t number) { return std::string(bytes_of(std::array{number})); }

IndexShape shape_of(const Tally& tally, Format format) { return {format, tally.lines, tally.documents}; }

/// `header`, and then the bytes [begin, end) of `all_ids`.
FileRecipe ids_recipe(const FileRecipe& all_ids, std::uint64_t begin, std::uint64_t end, std::string header) {
  FileRecipe file;
  file.append_literal(std::move(header));
  for (const Segment& segment : all_ids.segments_within(begin, end)) {
    const std::uint64_t from = std::max(begin, segment.at);
    file.append_copy(segment.path, from - segment.at, std::min(end, segment.end()) - from);
  }
  return file;
}

FileRecipe joined_ids(std::span<const EncodedPart> parts) {
  FileRecipe file{".bin"};
  for (const EncodedPart& part : parts) file.append_copy(part.bin.path, 0, part.bin.digest.bytes);
  return file;
}

/// Each array of the index is those of the parts, with what lies before a part added to its entries.
FileRecipe joined_index(std::span<const EncodedPart> parts, const Tally& total, Format format) {
  const IndexShape shape = shape_of(total, format);
  const IndexArrays whole = shape.arrays();
  std::map<std::uint64_t, FileRecipe> arrays;  // by their place in the file
  arrays[0].append_literal(shape.header());
  if (whole.documents_at) arrays[*whole.documents_at].append_literal(number_bytes(0));
  std::uint64_t sentences = 0;
  std::uint64_t offset = 0;
  for (const EncodedPart& part : parts) {
    const IndexArrays own = shape_of(part.tally, format).arrays();
    const std::string& path = part.index.path;
    const std::uint64_t lines = part.tally.lines;
    arrays[whole.sizes_at].append_copy(path, own.sizes_at, shape.size_width() * lines);
    arrays[whole.offsets_at].append_copy(path, own.offsets_at, 8 * lines, offset);
    if (whole.numbers_at) arrays[*whole.numbers_at].append_copy(path, *own.numbers_at, 8 * lines, sentences);
    if (whole.documents_at)
      arrays[*whole.documents_at].append_copy(path, *own.documents_at + 8, 8 * part.tally.documents,
                                              sentences);
    sentences += lines;
    offset += part.tally.tokens * format.offset_step();
  }
  if (whole.numbers_at) arrays[*whole.numbers_at].append_literal(number_bytes(sentences));
  if (whole.end_offset_at) arrays[*whole.end_offset_at].append_literal(number_bytes(offset));

  FileRecipe file{".idx", Role::marker};
  for (auto& [at, array] : arrays) {
    for (Segment& segment : array.segments) segment.at += at;
    std::ranges::move(array.segments, std::back_inserter(file.segments));
  }
  return file;
}

DatasetRecipe dataset_of(const Tally& tally) { return {"", tally.lines, tally.tokens, tally.replaced}; }

DatasetRecipe as_it_is(const EncodedPart& part) {
  DatasetRecipe dataset = dataset_of(part.tally);
  dataset.files = {{".bin", Role::content, part.bin}, {".idx", Role::marker, part.index}};
  return dataset;
}

/// Empty parts are left out, since neither fairseq nor Megatron can map them.
std::vector<DatasetRecipe> kept_datasets(std::span<const EncodedPart> parts) {
  std::vector<DatasetRecipe> datasets;
  for (const EncodedPart& part : parts) {
    if (part.tally.lines != 0) datasets.push_back(as_it_is(part));
  }
  if (datasets.empty()) datasets.push_back(as_it_is(parts.front()));
  return datasets;
}

DatasetRecipe joined_dataset(std::span<const EncodedPart> parts, const Tally& total, Format format) {
  if (parts.size() == 1) return as_it_is(parts.front());
  DatasetRecipe dataset = dataset_of(total);
  dataset.files = {joined_ids(parts), joined_index(parts, total, format)};
  return dataset;
}

std::vector<DatasetRecipe> flat_datasets(std::span<const EncodedPart> parts, const Assembly& assembly) {
  const Format format = assembly.arrangement.format;
  const Family& family = *format.family;
  const std::size_t width = size_of(format.id_type);
  const FileRecipe all_ids = joined_ids(parts);
  const Slices shards{assembly.total.tokens,
                      assembly.is_sharded ? assembly.arrangement.shard_tokens : UINT64_MAX};
  std::vector<DatasetRecipe> datasets(std::max<std::size_t>(shards.count(), 1));
  for (std::size_t shard = 0; shard < datasets.size(); ++shard) {
    DatasetRecipe& dataset = datasets[shard];
    dataset.tokens = shards.size(shard);
    dataset.sentences = assembly.is_sharded ? 0 : assembly.total.lines;  // a shard may end within a document
    const std::uint64_t begin = shards.begin(shard) * width;
    const std::string header = family.flat->header(format.id_type, dataset.tokens);
    FileRecipe file = ids_recipe(all_ids, begin, begin + dataset.tokens * width, header);
    if (parts.size() == 1 && datasets.size() == 1 && header.empty()) file = {.existing = parts.front().bin};
    file.suffix = family.data_suffix;
    file.role = Role::marker;
    dataset.files = {std::move(file)};
  }
  return datasets;
}

ExistingFile stage_file(Job& job, const FileRecipe& recipe, const std::string& name, Staging& staging) {
  if (const std::optional<ExistingFile>& file = recipe.existing)
    return {staging.adopt(name, recipe.role, file->path, file->digest, job.workers().loop()), file->digest};
  OutputFile& file = staging.create(name, recipe.role);
  job.begin_progress(file.name(), recipe.bytes());
  file.reserve(recipe.bytes());
  recipe.for_each_piece(0, recipe.bytes(), job.workers().loop(),
                        [&](std::uint64_t at, std::string_view bytes) {
                          file.write_at(at, bytes);
                          job.advance(bytes.size());
                        });
  file.close();
  return {file.path(), file.digest()};
}

}  // namespace

std::vector<std::string> Assembly::stems() const {
  std::vector<std::string> all;
  for (const DatasetRecipe& dataset : datasets) all.push_back(dataset.stem);
  return all;
}

Assembly arrange(std::span<const EncodedPart> parts, Arrangement arrangement) {
  const Format format = arrangement.format;
  const Family& family = *format.family;
  Assembly assembly{std::move(arrangement)};
  for (const EncodedPart& part : parts) assembly.total += part.tally;
  if (assembly.arrangement.keeps_parts) {
    assembly.is_sharded = true;
    assembly.datasets = kept_datasets(parts);
  } else if (family.index != nullptr) {
    assembly.datasets = {joined_dataset(parts, assembly.total, format)};
  } else {
    assembly.is_sharded = family.tokenizing->cut_by_tokens;
    assembly.datasets = flat_datasets(parts, assembly);
  }
  const std::string& stem = assembly.arrangement.stem;
  for (std::size_t number = 0; number < assembly.datasets.size(); ++number)
    assembly.datasets[number].stem = assembly.is_sharded ? family.shard_stem(stem, number) : stem;
  return assembly;
}

void list_inputs(const Input& input, Manifest& manifest) {
  for (const InputFile& file : input.files) manifest.inputs.push_back({file.name, file.stored_size()});
}

void stage_assembly(Job& job, Assembly& assembly, Manifest manifest, Destination& destination) {
  job.begin_phase("write");
  const Arrangement& arrangement = assembly.arrangement;
  manifest.family = arrangement.format.family->name;
  if (arrangement.keeps_parts) manifest.command = kKeptShardCommand;
  // The first goes last, so that a reader finds no `train` until all of its shards are there.
  for (std::size_t number = assembly.datasets.size(); number-- > 0;) {
    DatasetRecipe& dataset = assembly.datasets[number];
    manifest.files.clear();
    for (FileRecipe& file : dataset.files) {
      file.existing = stage_file(job, file, dataset.stem + file.suffix, destination.staging());
      file.segments.clear();
      manifest.files[file.suffix] = file.existing->digest;
    }
    manifest.sentences = dataset.sentences;
    manifest.tokens = dataset.tokens;
    manifest.replaced = dataset.replaced;
    if (assembly.is_sharded) manifest.shard = {arrangement.stem, number, assembly.datasets.size()};
    destination.add_manifest(dataset.stem, manifest);
  }
}

}  // namespace lmprep
