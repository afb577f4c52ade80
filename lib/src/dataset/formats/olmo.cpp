// OLMo-core's files: bare ids in a `.npy` that has no NumPy header, and a `.csv.gz` with each document's
// start and end. OLMo-core finds a local file's documents by the delimiter, and so does lmprep
// unless there is a loss mask.
#include <fmt/format.h>

#include <array>
#include <functional>
#include <utility>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "dataset/formats/formats.hpp"
#include "dataset/formats/output_spec.hpp"
#include "dataset/formats/shard_content.hpp"
#include "dataset/formats/stored_gzip.hpp"
#include "io/compression/decompress.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kOlmoIds = ".npy";
constexpr std::string_view kOlmoBounds = ".csv.gz";

void write_olmo_bounds(const ShardContent& content, OutputFile& file) {
  StoredGzip gzip(file);
  std::uint64_t start = 0;
  content.for_each_document([&](SentenceCursor& document) {
    const std::uint64_t end = start + document.extent().size;
    gzip.append(fmt::format("{},{}\n", start, end));
    start = end;
  });
  gzip.finish();
}

/// Gives the second field of each line that is not blank. Dolma follows it with further ones.
void for_each_olmo_end(const std::string& path, const std::function<void(std::uint64_t)>& visit) {
  constexpr std::size_t kLongestNumbers = 64;
  BufferedStream stream = stream_range(FileRange(os::File::open(path)), {});
  if (!decompress(stream, path)) refuse_codec_suffix(path);
  std::string line;
  std::uint64_t number = 0;
  const auto end_line = [&] {
    ++number;
    if (line.empty()) return;
    const std::vector<std::string> fields = split_at(std::exchange(line, {}), ',');
    const auto end = fields.size() < 2 ? std::nullopt : parse_decimal<std::uint64_t>(fields[1]);
    if (!end)
      throw Error(ErrorKind::data, "the line does not begin with a document's start and end", path, number);
    visit(*end);
  };
  for (std::string_view block = stream.next_block(); !block.empty(); block = stream.next_block()) {
    for (const char c : block) {
      if (c == '\n') {
        end_line();
      } else if (c != '\r' && line.size() < kLongestNumbers) {
        line += c;
      }
    }
    stream.consume(block.size());
  }
  end_line();
}

std::uint64_t last_document_end(const std::string& path) {
  std::uint64_t last = 0;
  for_each_olmo_end(path, [&](std::uint64_t end) { last = end; });
  return last;
}

std::vector<std::uint64_t> parse_olmo_ends(const std::string& path) {
  std::vector<std::uint64_t> ends;
  for_each_olmo_end(path, [&](std::uint64_t end) { ends.push_back(end); });
  return ends;
}

std::optional<IdType> recognise_olmo(const FileHead& data, const Manifest* manifest) {
  if (manifest != nullptr) return type_by_token_count(data, manifest->tokens, "its manifest");
  if (data.bytes.starts_with("\x93NUMPY"))
    throw Error(ErrorKind::data, "this array has NumPy's header, which OLMo-core would read as ids",
                data.path);
  const std::string bounds = data.path.substr(0, data.path.size() - kOlmoIds.size()).append(kOlmoBounds);
  if (!os::exists(bounds))
    throw Error(ErrorKind::not_found, "no manifest or .csv.gz tells the size of its ids", data.path);
  return type_by_token_count(data, last_document_end(bounds), bounds);
}

void check_olmo_output(const OutputSpec& spec, const std::string& /*directory*/, const Warn& /*warn*/) {
  require(spec.stem.find(kOlmoIds) == std::string::npos,
          "OLMo-core cannot find the .csv.gz of a file with .npy within its name; choose another prefix");
  if (!spec.chose_id_type || spec.tokenizer.symbols == 0) return;
  // Nothing in the file says how wide its ids are.
  const IdType assumed = spec.format().storage_for(spec.tokenizer.symbols).id_type;
  require(
      spec.storage.id_type == assumed,
      fmt::format("OLMo-core takes the ids of {} tokens for {}, and would misread these; leave out --dtype",
                  spec.tokenizer.symbols, name_of(assumed)));
}

constexpr ShardNaming kOlmoShards = {
    .stem = [](const ShardName& shard) { return fmt::format("{}-{:05}", shard.stem, shard.number); },
    .parse = [](std::string_view stem) { return parse_numbered_stem(stem, "-", 5); },
};

constexpr std::array kOlmoSideFiles = {SideFile{kOlmoBounds, write_olmo_bounds}};

constexpr FlatLayout kOlmoFiles = {
    .recognise = recognise_olmo,
    .side_files = kOlmoSideFiles,
    .ends_suffix = kOlmoBounds,
    .parse_ends = parse_olmo_ends,
};

// A delimiter within a document would end it, so one that is spelled in a text stays text.
constexpr TokenizeRules kOlmoRules = {
    .format = OutputFormat::olmo,
    .stem = train_or_val_stem,
    .check = check_olmo_output,
    .mask_readers =
        "lmprep's loaders apply it; OLMo-core does only if you list the .mask files in label_mask_paths",
    .cut = Cut::between_documents,
    .needs_delimiter = true,
};

}  // namespace

constinit const Format kOlmoFormat = {
    .name = "olmo",
    .title = "OLMo's format",
    .data_suffix = kOlmoIds,
    .byte_below = UINT8_MAX + 2,
    .narrow_below = UINT16_MAX + 2,
    .wide_type = IdType::uint32,
    .flat = &kOlmoFiles,
    .shards = &kOlmoShards,
    .tokenizing = &kOlmoRules,
    .column_suffixes = kUsualColumnSuffixes,  // not .npy, which a glob for the ids would take
};

}  // namespace lmprep
