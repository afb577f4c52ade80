// A format is one kind of dataset: all that lmprep knows of its files, as a constant in formats/.
//
// Readers, writers and jobs ask the format and never which format it is. A format either has an index,
// which lists the sentences of its data file, or is flat: documents end to end, which a delimiter or a
// list of their ends divides. docs/reference/formats.md describes the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/require.hpp"
#include "dataset/column.hpp"
#include "dataset/manifest.hpp"
#include "dataset/storage.hpp"
#include "lmprep/tokenize.hpp"

namespace lmprep {

/// The first bytes of a file that is to be recognised.
struct FileHead {
  /// Enough for any format's header.
  static constexpr std::size_t kBytes = 1024;

  std::string path;
  std::string bytes;
  std::uint64_t file_bytes = 0;
};

struct IndexLayout {
  /// Bytes in one sentence's size.
  std::size_t size_width = 4;
  /// If not, they count bytes.
  bool offsets_count_tokens = false;
  /// Nothing if the index is another format's. Throws if it is this one's and damaged. All arrays of the
  /// shape lie within the file.
  std::optional<IndexShape> (*recognise)(const FileHead& index) = nullptr;
  std::string (*header)(const IndexShape& shape) = nullptr;
  IndexArrays (*arrays)(const IndexShape& shape) = nullptr;
};

class OutputFile;
struct OutputSpec;
struct ShardContent;

/// Fills a file, which the caller closes.
using WriteContent = void (*)(const ShardContent& content, OutputFile& file);

/// A file that lies beside the data, and follows from the documents' sizes.
struct SideFile {
  std::string_view suffix;
  WriteContent write = nullptr;
};

/// Documents in a file that must be decoded, and so cannot be mapped. Thread-safe.
class IdTable {
 public:
  /// Documents that are decoded together.
  struct Group {
    Buffer<std::uint32_t> ids;
    std::vector<std::uint64_t> ends;  ///< The tokens before the end of each.
    std::vector<std::uint8_t> mask;   ///< Empty without a loss mask.
  };

  virtual ~IdTable() = default;
  virtual bool has_mask() const = 0;
  virtual std::size_t groups() const = 0;
  /// Decodes no other, and so counts the tokens from its own first.
  virtual Group read_group(std::size_t number) const = 0;
  /// It may decode that group.
  virtual std::uint64_t documents_in(std::size_t group) const = 0;
  /// These two may decode all of the file.
  virtual std::uint64_t count_documents() = 0;
  virtual std::uint64_t count_tokens() = 0;
  /// The tokens before the end of this document, which must exist, and of some that follow.
  virtual std::vector<std::uint64_t> read_ends(std::uint64_t first_document) = 0;
  virtual void read_ids(std::uint64_t first, std::span<std::uint32_t> out) = 0;
  virtual void read_mask(std::uint64_t first, std::span<std::uint8_t> out) = 0;
};

struct FlatLayout {
  /// The type of the file's ids, or nothing if the file is not this format's. Throws if it is and is
  /// damaged. `manifest` is null unless there is one, which then names this format.
  std::optional<IdType> (*recognise)(const FileHead& data, const Manifest* manifest) = nullptr;
  /// Set if something comes before the ids.
  std::size_t header_bytes = 0;
  std::string (*header)(IdType type, std::uint64_t tokens) = nullptr;
  /// Not for a format that is cut anywhere.
  std::span<const SideFile> side_files = {};
  /// Of the side file that lists where each document ends, as 64-bit counts of tokens.
  std::string_view ends_suffix = {};
  /// Its trainer reads every file in a folder that has the suffix.
  bool folder_is_one_dataset = false;
  /// Set if the data file is no array of ids.
  WriteContent write_table = nullptr;
  std::shared_ptr<IdTable> (*open_table)(const std::string& path) = nullptr;
  /// Set if the list of ends is text. That is read only beside a loss mask, since a chat has delimiters
  /// within it.
  std::vector<std::uint64_t> (*parse_ends)(const std::string& path) = nullptr;
};

struct ShardNaming {
  std::string (*stem)(const ShardName& shard) = nullptr;
  /// Null if a name does not show whether it is a shard's.
  std::optional<ShardName> (*parse)(std::string_view stem) = nullptr;
};

/// What tells one of tokenize's datasets from the others.
struct StemParts {
  std::string name;  ///< The file name of --output-prefix. Empty for `DIR/`.
  std::string key;
  std::size_t keys = 1;  ///< How many the run has.
  bool held_out = false;
  bool holds_out = false;  ///< Whether the run has held-out datasets at all.
};

/// How --shard-tokens divides a flat dataset. A format that can be cut numbers its files, even if there is
/// only one.
enum class Cut {
  never,
  anywhere,           ///< By default too.
  between_documents,  ///< Only if the flag is given.
};

/// How tokenize writes a format, which is how the format's own tool does.
struct TokenizeRules {
  OutputFormat format = OutputFormat::megatron;
  std::string (*stem)(const StemParts& parts) = nullptr;
  /// The dataset's own folder within the destination, or "", if its trainer would join it with the run's
  /// others.
  std::string (*folder)(const StemParts& parts) = nullptr;
  /// Refuses a dataset that the trainer would misread, and warns of one that it would reject.
  void (*check)(const OutputSpec& spec, const std::string& directory, const Warn& warn) = nullptr;
  /// What training has stored in `directory` about the datasets with these stems, and would trust again.
  std::vector<std::string> (*find_caches)(const std::string& directory,
                                          const std::set<std::string>& stems) = nullptr;
  /// For a summary. Empty if the format holds no loss mask.
  std::string_view mask_readers = {};
  Cut cut = Cut::never;
  /// If not, --append-eod decides.
  bool needs_delimiter = false;
  /// If not, it ends the document.
  bool delimiter_leads = false;
  /// With what the tokenizer's post-processor adds, such as a BOS.
  bool frames_texts = false;
  bool finds_special_tokens = false;
};

struct Format {
  /// In manifests and reports.
  std::string_view name;
  /// For messages: "Megatron's format".
  std::string_view title;
  Layout layout = Layout::flat;
  std::string_view data_suffix = ".bin";

  /// Vocabularies of fewer symbols get uint8, and uint16. 0 if the format never has that type.
  std::uint64_t byte_below = 0;
  std::uint64_t narrow_below = 0;
  /// The type for the others, if they fit the format at all.
  std::optional<IdType> wide_type = {};
  /// What the data file adds to each id.
  std::uint32_t id_bias = 0;

  /// Exactly one of these is set. Only an index can keep a document's texts apart, and only datasets with
  /// one can be merged or kept as a cluster's shards.
  const IndexLayout* index = nullptr;
  const FlatLayout* flat = nullptr;
  /// Null if it is never in shards.
  const ShardNaming* shards = nullptr;
  /// Set for the formats that hold documents.
  const TokenizeRules* tokenizing = nullptr;
  /// Empty for a column that has no file of its own.
  ByColumn<std::string_view> column_suffixes = {};

  /// Documents of a tokenizer's ids, as against sentences of a dictionary's.
  bool has_documents() const { return tokenizing != nullptr; }
  Cut cut() const { return has_documents() ? tokenizing->cut : Cut::never; }
  bool is_cut() const { return cut() != Cut::never; }
  bool delimiter_leads() const { return has_documents() && tokenizing->delimiter_leads; }
  bool is_table() const { return flat != nullptr && flat->open_table != nullptr; }
  bool takes_whole_folders() const { return flat != nullptr && flat->folder_is_one_dataset; }
  std::string shard_stem(const std::string& stem, std::uint64_t number, std::uint64_t count = 1) const {
    return shards->stem({stem, number, count});
  }
  std::optional<ShardName> parse_shard(std::string_view stem) const;
  bool holds(Column column) const { return is_table() || !column_suffixes[column].empty(); }
  /// Whether its trainer finds the documents by their delimiter.
  bool is_read_by_delimiter() const {
    return flat != nullptr && !is_table() && (flat->ends_suffix.empty() || flat->parse_ends != nullptr);
  }
  std::string suffix_of(Column column) const { return std::string(column_suffixes[column]); }
  /// What follows the prefix in the name of each file of a dataset with these columns. An index comes first.
  std::vector<std::string> suffixes(std::span<const Column> columns = {}) const;
  /// The size of the largest vocabulary whose ids it can store.
  std::uint64_t most_symbols() const;
  /// Throws if the format lacks the type, or the type cannot hold the vocabulary.
  Storage storage_for(std::uint64_t symbols, Dtype dtype = Dtype::automatic) const;
};

/// In the order in which they are asked to recognise a file.
std::span<const Format* const> formats();
/// What the names of their indexes and data files end in.
std::set<std::string> file_suffixes();
/// A shell's glob names each dataset by all of its files. This keeps only the one with its ids.
std::vector<std::string> without_second_files(std::vector<std::string> paths);
/// The same for their columns, which make no dataset by themselves.
std::set<std::string> column_suffixes();
/// One of file_suffixes(), or a side file's.
bool is_known_suffix(const std::string& suffix);
/// In the order of OutputFormat.
std::vector<std::string> output_format_names();
/// The formats without documents, and then those.
std::vector<std::string> format_names();
/// Null if there is none.
const Format* format_named(std::string_view name);
const Format& format_of(OutputFormat format);
/// Throws for Layout::flat, which is several formats.
const Format& format_of(Layout layout);

/// The format in which a run or a shard collects ids for `format`. For a flat one, that is Megatron's
/// format with ids of the same width, so that its `.bin` can be copied.
Storage indexed_storage(Storage storage);

/// Throws unless some format recognises the index.
IndexShape recognise_index(const FileHead& index);

}  // namespace lmprep
