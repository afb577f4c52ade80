// A family is one kind of dataset: all that lmprep knows of its files, as a constant in families/.
//
// Readers, writers and jobs ask the family and never which family it is. A family either has an index,
// which lists the sentences of its data file, or is flat: ids end to end, in which only a delimiter shows
// where a document ends. docs/formats.md describes the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "dataset/format.hpp"
#include "lmprep/tokenize.hpp"

namespace lmprep {

/// The first bytes of a file that is to be recognised.
struct FileHead {
  /// Enough for any family's header.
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
  /// Nothing if the index is another family's. Throws if it is this one's and damaged. All arrays of the
  /// shape lie within the file.
  std::optional<IndexShape> (*recognise)(const FileHead& index) = nullptr;
  std::string (*header)(const IndexShape& shape) = nullptr;
  IndexArrays (*arrays)(const IndexShape& shape) = nullptr;
};

struct FlatLayout {
  /// Where the ids begin.
  std::size_t header_bytes = 0;
  /// The type of the file's ids, or nothing if the file is not this family's. Throws if it is and is
  /// damaged. `certain` says that a manifest names this family.
  std::optional<IdType> (*recognise)(const FileHead& data, bool certain) = nullptr;
  std::string (*header)(IdType type, std::uint64_t tokens) = nullptr;
};

/// What tells one of tokenize's datasets from the others.
struct StemParts {
  std::string name;  ///< The file name of --output-prefix.
  std::string key;
  std::size_t keys = 1;  ///< How many the run has.
  bool held_out = false;
};

/// How tokenize writes a family, which is how the family's own tool does.
struct TokenizeRules {
  OutputFormat format = OutputFormat::megatron;
  std::string (*stem)(const StemParts& parts) = nullptr;
  /// Into shards of --shard-tokens, which are numbered even if there is only one, and may end within a
  /// document.
  bool cut_by_tokens = false;
  /// If not, --append-eod decides.
  bool needs_delimiter = false;
  /// If not, it ends the document.
  bool delimiter_leads = false;
  /// With what the tokenizer's post-processor adds, such as a BOS.
  bool frames_texts = false;
  bool finds_special_tokens = false;
};

struct Family {
  /// In manifests and reports.
  std::string_view name;
  /// For messages: "Megatron's layout".
  std::string_view title;
  Layout layout = Layout::flat;
  std::string_view data_suffix = ".bin";

  /// Vocabularies of fewer symbols get uint16. 0 if the family never has that type.
  std::uint64_t narrow_below = 0;
  /// The type for the others, if they fit the family at all.
  std::optional<IdType> wide_type = {};
  /// What the data file adds to each id.
  std::uint32_t id_bias = 0;

  /// Exactly one of these is set. Only an index can keep a document's texts apart, and only datasets with
  /// one can be merged or kept as a cluster's shards.
  const IndexLayout* index = nullptr;
  const FlatLayout* flat = nullptr;
  std::string (*shard_stem)(const std::string& stem, std::size_t number) = nullptr;
  /// Set for the families that hold documents.
  const TokenizeRules* tokenizing = nullptr;

  /// Documents of a tokenizer's ids, as against sentences of a dictionary's.
  bool has_documents() const { return tokenizing != nullptr; }
  /// The size of the largest vocabulary whose ids it can store.
  std::uint64_t most_symbols() const;
  /// Throws if the family lacks the type, or the type cannot hold the vocabulary.
  Format format_for(std::uint64_t symbols, Dtype dtype = Dtype::automatic) const;
};

/// In the order in which they are asked to recognise a file.
std::span<const Family* const> families();
/// What the names of their files end in.
std::set<std::string> file_suffixes();
/// Null if there is none.
const Family* family_named(std::string_view name);
const Family& family_of(OutputFormat format);
/// Throws for Layout::flat, which is several families.
const Family& family_of(Layout layout);

/// The format in which a run or a shard collects ids for `format`. For a flat one, that is Megatron's
/// layout with ids of the same width, so that its `.bin` can be copied.
Format indexed_format(Format format);

/// Throws unless some family recognises the index.
IndexShape recognise_index(const FileHead& index);

}  // namespace lmprep
