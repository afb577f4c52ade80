// Parquet for Hugging Face's `datasets`: a row for each document, with its ids in the column `input_ids`. A
// loss mask becomes `labels`, which trainers obey without being asked to. Kept keys are further columns.
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "dataset/formats/formats.hpp"
#include "dataset/formats/output_spec.hpp"
#include "dataset/formats/parquet_rows.hpp"
#include "dataset/formats/parquet_table.hpp"
#include "dataset/formats/shard_content.hpp"
#include "io/arrow/parquet_writer.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// Readers decode a row group at once, so it holds at most so many ids and rows, or one document.
constexpr std::size_t kRowGroupIds = std::size_t{1} << 21;
constexpr std::size_t kRowGroupKeptBytes = 64 * kMiB;

/// The documents of one row group, as columns.
class GroupColumns {
 public:
  explicit GroupColumns(const ShardContent& content)
      : has_labels_(!content.runs.empty() && content.runs.front().column_paths.contains(Column::mask)),
        kept_(content.kept_keys, content.kept_types) {
    ids_.reserve(1);  // Arrow wants a buffer even for no ids
    labels_.reserve(1);
  }

  std::vector<ArrowType> types() const {
    std::vector<ArrowType> columns = {{"+l", std::string(kIdsColumn), {{"i", "item"}}}};
    if (has_labels_) {
      // Without this column of ones, axolotl does not take the table for tokenized.
      columns.push_back({"+l", "attention_mask", {{"c", "item"}}});
      columns.push_back({"+l", std::string(kLabelsColumn), {{"i", "item"}}});
    }
    kept_.append_types(columns);
    return columns;
  }

  bool empty() const { return offsets_.size() == 1; }
  bool has_room_for(std::size_t ids) const {
    if (offsets_.size() > kRowGroupIds || kept_.bytes() > kRowGroupKeptBytes) return false;
    return empty() || ids_.size() + ids <= kRowGroupIds;
  }

  void add_metadata(std::string_view metadata) { kept_.add_row(metadata); }
  void add(SentenceCursor& document) {
    const auto label_of = [](std::uint32_t id, std::uint8_t is_trained) {
      return is_trained != 0 ? static_cast<std::int32_t>(id) : kIgnoredLabel;
    };
    const std::span<const std::uint32_t> ids = document.ids();
    ids_.append(ids);
    offsets_.push_back(static_cast<std::int32_t>(ids_.size()));
    if (!has_labels_) return;
    std::ranges::transform(ids, document.column(Column::mask), labels_.extend(ids.size()).begin(), label_of);
    ones_.resize(std::max(ones_.size(), ids_.size()), 1);
  }

  std::vector<ArrowValues> values() const {
    std::vector<ArrowValues> columns = {lists_of(ids_.data())};
    if (has_labels_) columns.insert(columns.end(), {lists_of(ones_.data()), lists_of(labels_.data())});
    kept_.append_values(columns);
    return columns;
  }

  void clear() {
    kept_.clear();
    offsets_ = {0};
    ids_.clear();
    labels_.clear();
  }

 private:
  ArrowValues lists_of(const void* items) const {
    return {offsets_.size() - 1, {offsets_.data()}, {ArrowValues{ids_.size(), {items}}}};
  }

  bool has_labels_;
  KeptColumns kept_;
  std::vector<std::int32_t> offsets_ = {0};
  Buffer<std::uint32_t> ids_;
  Buffer<std::int32_t> labels_;
  std::vector<std::int8_t> ones_ = {1};
};

void write_parquet_rows(const ShardContent& content, OutputFile& file) {
  std::deque<GroupColumns> groups;
  for (std::size_t thread = 0; thread < content.crew.threads; ++thread) groups.emplace_back(content);
  ParquetWriter writer(file, groups.front().types());
  const auto write_groups = [&] {
    std::vector<std::vector<ArrowValues>> values;
    for (const GroupColumns& group : groups) {
      if (!group.empty()) values.push_back(group.values());
    }
    writer.write_groups(values, content.crew.loop);
    for (GroupColumns& group : groups) group.clear();
  };
  TagRangeCursor tags(content.tags);
  std::size_t open = 0;
  content.for_each_document([&](SentenceCursor& document) {
    if (!groups[open].has_room_for(document.extent().size)) {
      open = (open + 1) % groups.size();
      if (open == 0) write_groups();
    }
    groups[open].add(document);
    if (!content.kept_keys.empty()) groups[open].add_metadata(tags.next(1).value().metadata);
  });
  write_groups();
  writer.finish();
}

std::optional<IdType> recognise_parquet(const FileHead& data, const Manifest* /*manifest*/) {
  if (data.bytes.starts_with("PAR1")) return IdType::int32;
  throw Error(ErrorKind::data, "the file does not begin as Parquet does", data.path);
}

std::string parquet_stem(const StemParts& parts) { return split_stem(parts, "validation"); }

/// load_dataset() joins all files of a folder that are named for one split.
std::string parquet_folder(const StemParts& parts) {
  if (parts.keys == 1) return "";
  return parts.name.empty() ? parts.key : parts.name + "_" + parts.key;
}

/// The splits that load_dataset() puts a file into, each with a word of its name that says so.
std::map<std::string, std::string> splits_named_in(const std::string& name) {
  const std::map<std::string, std::string> split_of_word = {
      {"train", "train"},      {"training", "train"}, {"validation", "validation"},
      {"valid", "validation"}, {"dev", "validation"}, {"val", "validation"},
      {"test", "test"},        {"testing", "test"},   {"eval", "test"},
      {"evaluation", "test"}};
  std::map<std::string, std::string> splits;
  for (std::size_t begin = 0; begin < name.size();) {
    const std::size_t end = std::min(name.find_first_of("-._ 0123456789", begin), name.size());
    const auto found = split_of_word.find(name.substr(begin, end - begin));
    if (found != split_of_word.end()) splits.try_emplace(found->second, found->first);
    begin = end + 1;
  }
  return splits;
}

void check_parquet_output(const OutputSpec& spec, const std::string& directory, const Warn& warn) {
  const std::string prefix = join_path(directory, spec.stem);
  arrow_module::load(prefix);  // or its absence would show only after all the work
  for (const std::string& key : spec.kept_keys) {
    require(
        !is_token_column(key),
        fmt::format("the kept key '{}' would be a column that trainers read with the ids; rename it in the "
                    "input, or choose another --format",
                    key));
  }

  std::map<std::string, std::string> splits = splits_named_in(spec.stem);
  const auto refuse = [&](std::string_view result, const std::string& word, std::string_view remedy) {
    return Error(ErrorKind::usage,
                 fmt::format("load_dataset() would {}, for the '{}' in its name; {}", result, word, remedy),
                 prefix);
  };
  constexpr std::string_view kUseFolder = "choose another prefix, such as a folder with a final slash";
  if (spec.held_out && splits.contains("train")) {
    throw refuse("train on the held-out file too", splits["train"],
                 spec.has_other_split ? kUseFolder : "name it for its split, such as DIR/validation");
  }
  const bool is_for_training = splits.erase("train") != 0;
  if (is_for_training && !splits.empty())
    throw refuse("both train and evaluate on this file", splits.begin()->second, kUseFolder);
  if (spec.has_other_split && !spec.held_out && !is_for_training) {
    warn({"load_dataset() on the folder finds no split to train on; end --output in _train, or in a slash",
          prefix});
  }
}

std::optional<ShardName> parse_parquet_shard(std::string_view stem) {
  const std::optional<ShardName> of = parse_numbered_stem(stem, "-of-", 5);
  std::optional<ShardName> shard = of ? parse_numbered_stem(of->stem, "-", 5) : std::nullopt;
  if (shard) shard->count = of->number;
  return shard;
}

constexpr ShardNaming kParquetShards = {
    .stem =
        [](const ShardName& shard) {
          return fmt::format("{}-{:05}-of-{:05}", shard.stem, shard.number, shard.count);
        },
    .parse = parse_parquet_shard,
};

constexpr FlatLayout kParquetFile = {
    .recognise = recognise_parquet,
    .write_table = write_parquet_rows,
    .open_table = open_parquet_table,
};

constexpr TokenizeRules kParquetRules = {
    .format = OutputFormat::parquet,
    .stem = parquet_stem,
    .folder = parquet_folder,
    .check = check_parquet_output,
    .mask_readers = "it is the column 'labels', which transformers and TRL apply",
    .cut = Cut::between_documents,
    .frames_texts = true,
    .finds_special_tokens = true,
};

}  // namespace

constinit const Format kParquetFormat = {
    .name = "parquet",
    .title = "Parquet",
    .data_suffix = ".parquet",
    .wide_type = IdType::int32,
    .flat = &kParquetFile,
    .shards = &kParquetShards,
    .tokenizing = &kParquetRules,
};

}  // namespace lmprep
