// datatrove's files, which nanotron reads: bare ids, a list of where each document ends, and three lines that
// name the tokenizer and the size of an id.
#include <fmt/core.h>

#include <array>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "dataset/formats/formats.hpp"
#include "dataset/formats/output_spec.hpp"
#include "dataset/formats/shard_content.hpp"
#include "io/output_file.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kUnshuffled = "_unshuffled";

/// Three significant digits and a metric prefix: `42.0 T`, `1.21 kT`.
std::string rounded_token_count(std::uint64_t tokens) {
  constexpr std::array<std::string_view, 7> kPrefixes = {"", "k", "M", "G", "T", "P", "E"};
  double unit = 1;
  for (const std::string_view prefix : kPrefixes) {
    for (const int decimals : {2, 1, 0}) {
      const std::string number = fmt::format("{:.{}f}", static_cast<double>(tokens) / unit, decimals);
      const std::size_t digits = number.size() - (decimals == 0 ? 0 : 1);
      if (digits == 3) return fmt::format("{} {}T", number, prefix);
    }
    unit *= 1000;
  }
  return "";  // no 64-bit count gets here
}

void write_datatrove_metadata(const ShardContent& content, OutputFile& file) {
  const std::string name = content.tokenizer_name.empty() ? "Unknown Tokenizer" : content.tokenizer_name;
  file.write_at(0, fmt::format("{}|{}\n{}\n{}", name, size_of(content.storage.id_type), content.tokens,
                               rounded_token_count(content.tokens)));
}

void write_document_ends(const ShardContent& content, OutputFile& file) {
  constexpr std::size_t kEndsAtOnce = 65536;
  std::vector<std::uint64_t> ends;
  std::uint64_t end = 0;
  content.for_each_document([&](SentenceCursor& document) {
    end += document.extent().size;
    ends.push_back(end);
    if (ends.size() < kEndsAtOnce) return;
    file.append(bytes_of(ends));
    ends.clear();
  });
  file.append(bytes_of(ends));
}

IdType type_by_metadata(const FileHead& data, const std::string& path) {
  const FileRange file(os::File::open(path));
  std::string text(std::min<std::uint64_t>(file.size(), 8 * kKiB), '\0');
  file.read_at(0, text);
  const std::vector<std::string> lines = split_at(text, '\n');
  const auto tokens = lines.size() < 2 ? std::nullopt : parse_decimal<std::uint64_t>(lines[1]);
  if (!tokens) throw Error(ErrorKind::data, "the second line is not a number of tokens", path);
  const IdType type = type_by_token_count(data, *tokens, path);
  // Older releases of datatrove name only the tokenizer.
  const bool contradicts = type == IdType::uint8 || lines[0].ends_with(type == IdType::uint16 ? "|4" : "|2");
  if (*tokens == 0 || !contradicts) return type;
  throw Error(ErrorKind::data, "the file is truncated or damaged: its size does not fit " + path, data.path);
}

std::optional<IdType> recognise_datatrove(const FileHead& data, const Manifest* manifest) {
  if (manifest != nullptr) return type_by_token_count(data, manifest->tokens, "its manifest");
  if (os::exists(data.path + ".metadata")) return type_by_metadata(data, data.path + ".metadata");
  const std::string index_path = data.path + ".index";
  if (!os::exists(index_path))
    throw Error(ErrorKind::not_found, "no .ds.metadata or .ds.index tells the size of its ids", data.path);
  const FileRange index(os::File::open(index_path));
  std::array<std::uint64_t, 1> last_end = {0};
  if (index.size() >= 8) index.read_at(index.size() - 8, writable_bytes_of(last_end));
  return type_by_token_count(data, last_end[0], index_path);
}

/// nanotron trains on every file in a folder, and datatrove's reader on those in its subfolders too.
std::string datatrove_folder(const StemParts& parts) {
  return parts.keys > 1 || parts.holds_out ? train_or_val_stem(parts) : "";
}

void check_datatrove_output(const OutputSpec& spec, const std::string& directory, const Warn& warn) {
  const std::string& name = spec.tokenizer_name;
  require(name.find_first_of("|\n") == std::string::npos,
          fmt::format(
              "datatrove's metadata cannot name a tokenizer with a bar or a line end in its path; move {}",
              printable(name)));
  // The ids are right, and nanotron stops at once, so this is no reason to keep them from other readers.
  const std::optional<os::Status> found = os::status(name);
  if (name.empty() || (found && found->type != os::FileType::directory)) {
    warn(
        {"nanotron loads the tokenizer that the metadata names with AutoTokenizer, which cannot load this "
         "one; "
         "for nanotron, pass --tokenizer-model a folder with tokenizer.json, or a name on the Hub",
         directory});
  }
}

constexpr ShardNaming kDatatroveShards = {
    .stem =
        [](const ShardName& shard) {
          return fmt::format("{}_{:05}{}", shard.stem, shard.number, kUnshuffled);
        },
    .parse = [](std::string_view stem) -> std::optional<ShardName> {
      if (!stem.ends_with(kUnshuffled)) return std::nullopt;
      stem.remove_suffix(kUnshuffled.size());
      return parse_numbered_stem(stem, "_", 5);
    },
};

constexpr std::array kDatatroveSideFiles = {
    SideFile{".ds.index", write_document_ends},
    SideFile{".ds.metadata", write_datatrove_metadata},
};

constexpr FlatLayout kDatatroveFiles = {
    .recognise = recognise_datatrove,
    .side_files = kDatatroveSideFiles,
    .ends_suffix = ".ds.index",
    .folder_is_one_dataset = true,
};

constexpr TokenizeRules kDatatroveRules = {
    .format = OutputFormat::datatrove,
    .stem = train_or_val_stem,
    .folder = datatrove_folder,
    .check = check_datatrove_output,
    .mask_readers =
        "lmprep's loaders apply it; nanotron and datatrove's reader ignore it, and train on every token",
    .cut = Cut::between_documents,
    .needs_delimiter = true,
    .finds_special_tokens = true,
};

}  // namespace

constinit const Format kDatatroveFormat = {
    .name = "datatrove",
    .title = "datatrove's format",
    .data_suffix = ".ds",
    .narrow_below = UINT16_MAX + 2,
    .wide_type = IdType::uint32,
    .flat = &kDatatroveFiles,
    .shards = &kDatatroveShards,
    .tokenizing = &kDatatroveRules,
    .column_suffixes = {{".ds.loss"}},
};

}  // namespace lmprep
