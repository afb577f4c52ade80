// Parquet for Hugging Face's `datasets`: a row for each document, with its ids in the column `input_ids`. A
// loss mask becomes `labels`, which trainers obey without being asked to.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "dataset/families/families.hpp"
#include "dataset/families/parquet_rows.hpp"
#include "dataset/families/parquet_table.hpp"
#include "dataset/families/shard_content.hpp"
#include "io/arrow/parquet_writer.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// Readers decode a row group at once, so it holds at most so many ids and rows, or one document.
constexpr std::size_t kRowGroupIds = std::size_t{1} << 21;

void append_labels(SentenceCursor& document, Buffer<std::int32_t>& labels) {
  const auto label_of = [](std::uint32_t id, std::uint8_t is_trained) {
    return is_trained != 0 ? static_cast<std::int32_t>(id) : kIgnoredLabel;
  };
  const std::span<const std::uint32_t> ids = document.ids();
  std::ranges::transform(ids, document.column(Column::mask), labels.extend(ids.size()).begin(), label_of);
}

void write_parquet_rows(const ShardContent& content, OutputFile& file) {
  const bool has_labels = !content.runs.empty() && content.runs.front().column_paths.contains(Column::mask);
  std::vector<ArrowType> columns = {{"+l", std::string(kIdsColumn), {{"i", "item"}}}};
  if (has_labels) columns.push_back({"+l", std::string(kLabelsColumn), {{"i", "item"}}});
  ParquetWriter writer(file, columns);
  std::vector<std::int32_t> offsets = {0};
  Buffer<std::uint32_t> ids;
  Buffer<std::int32_t> labels;
  ids.reserve(1);  // Arrow wants a buffer even for no ids
  labels.reserve(1);
  const auto lists_of = [&](const void* items) {
    return ArrowValues{offsets.size() - 1, {offsets.data()}, {ArrowValues{ids.size(), {items}}}};
  };
  const auto end_group = [&] {
    if (offsets.size() == 1) return;
    std::vector<ArrowValues> group = {lists_of(ids.data())};
    if (has_labels) group.push_back(lists_of(labels.data()));
    writer.write_group(group);
    offsets = {0};
    ids.clear();
    labels.clear();
  };
  content.for_each_document([&](SentenceCursor& document) {
    if (ids.size() + document.extent().size > kRowGroupIds || offsets.size() > kRowGroupIds) end_group();
    ids.append(document.ids());
    if (has_labels) append_labels(document, labels);
    offsets.push_back(static_cast<std::int32_t>(ids.size()));
  });
  end_group();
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

// load_dataset() finds a file's split by any of these words in its name.
void check_split_words(const std::string& name, bool holds_out, const Warn& warn) {
  const std::set<std::string> training = {"train", "training"};
  const std::set<std::string> others = {"validation", "valid",   "dev",  "val",
                                        "test",       "testing", "eval", "evaluation"};
  for (std::size_t begin = 0; begin < name.size();) {
    const std::size_t end = std::min(name.find_first_of("-._ 0123456789", begin), name.size());
    const std::string word = name.substr(begin, end - begin);
    begin = end + 1;
    require(
        !holds_out || !training.contains(word),
        fmt::format("load_dataset() would train on the held-out file too, for the '{}' in its name; choose "
                    "another --output-prefix, such as a folder with a final slash",
                    word));
    if (others.contains(word))
      warn({fmt::format("load_dataset() on the folder takes a file with '{}' in its name for that split too",
                        word)});
  }
}

void check_parquet_run(const TokenizeOptions& options, const Manifest::TokenizerRecord& /*tokenizer*/,
                       const Warn& warn) {
  arrow_module::load(options.output_prefix);  // or its absence would show only after all the work
  const bool holds_out = options.valid_fraction != 0;
  check_split_words(file_name_of(options.output_prefix), holds_out, warn);
  if (options.json_keys.size() == 1) return;
  for (const std::string& key : options.json_keys) check_split_words(key, holds_out, warn);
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
    .check = check_parquet_run,
    .cut = Cut::between_documents,
    .frames_texts = true,
    .finds_special_tokens = true,
};

}  // namespace

constinit const Family kParquetFamily = {
    .name = "parquet",
    .title = "Parquet",
    .data_suffix = ".parquet",
    .wide_type = IdType::int32,
    .flat = &kParquetFile,
    .shards = &kParquetShards,
    .tokenizing = &kParquetRules,
};

}  // namespace lmprep
