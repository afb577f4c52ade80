// What a dataset's own files do not record. docs/reference/formats.md describes the JSON.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/hash.hpp"
#include "dataset/names.hpp"
#include "io/digest.hpp"
#include "lmprep/text.hpp"

namespace lmprep {

/// What a kept shard's manifest has for a command.
inline constexpr std::string_view kKeptShardCommand = "cluster --keep-shards";

/// A document of which select's draw took only the beginning. Both are known by their rows' hashes.
struct ShortenedRow {
  Hash128 beginning;
  Hash128 whole;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 in the comparison that the compiler writes
  auto operator<=>(const ShortenedRow&) const = default;
};

struct Manifest {
  using Value = std::variant<bool, std::int64_t, std::string>;
  struct InputRecord {
    std::string name;
    std::uint64_t bytes = 0;                 ///< As stored; 0 for a pipe.
    std::optional<std::uint64_t> hash = {};  ///< Its digest's, if the job took that.

    bool operator==(const InputRecord&) const = default;
  };
  /// What one step of select took from the rows.
  struct Step {
    std::string name;
    std::uint64_t rows = 0;
    std::uint64_t tokens = 0;
    std::optional<std::uint64_t> hash = {};  ///< Of what it compared them with.
    std::vector<std::string> compared_with = {};
    /// A filter's rows, by the first rule that they failed.
    std::vector<Step> rules = {};
  };
  /// What one input dataset of select or merge gave to the result.
  struct Share {
    std::string name;
    std::uint64_t tokens_in = 0;
    std::uint64_t tokens_out = 0;
    double epochs = 1;
  };
  struct DictionaryRecord {
    Digest digest;
    std::uint64_t symbols = 0;
    std::vector<std::string> extra_specials;
  };
  /// The ids that were put around each text, such as a BOS.
  struct Frame {
    std::vector<std::uint32_t> before = {};
    std::vector<std::uint32_t> after = {};

    bool operator==(const Frame&) const = default;
  };
  struct TokenizerRecord {
    std::string path;  ///< Empty for a vocabulary and merges that were named apart.
    std::uint64_t digest = 0;
    std::uint64_t symbols = 0;
    std::optional<std::uint32_t> delimiter;  ///< If the documents have one.
    std::optional<Frame> frame = {};  ///< Empty lists if texts got none. The first release did not record it.
    /// What the options said of a rank file.
    std::string pattern = {};
    std::vector<std::string> special_tokens = {};
  };

  /// Vouches for the file of the rows' origins and metadata.
  struct TagsRecord {
    Digest digest;
    /// These two are quick to check: the one in the file's footer, and sample_of_data() for the ids.
    std::uint64_t checksum = 0;
    std::uint64_t data_sample = 0;
    /// Those that the metadata may have.
    std::vector<std::string> keys = {};
  };

  /// The jobs that made the inputs, and theirs, each after those that it read from.
  struct History {
    /// What each job's manifest said of the job, without files and without a history of its own.
    std::vector<Manifest> jobs = {};
    /// Of the dataset that each of them wrote.
    std::vector<std::string> names = {};
    /// Earlier jobs, for which there was no room.
    std::uint64_t unlisted_jobs = 0;
  };

  std::string command;
  std::map<std::string, Value> options;
  /// Only the first are stored, to keep the file small.
  std::vector<InputRecord> inputs;
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;
  std::uint64_t replaced = 0;
  /// By suffix: ".bin" and ".idx", those of a flat format, or "" for a raw text; and the columns.
  std::map<std::string, Digest> files;
  std::optional<DictionaryRecord> dictionary;
  std::optional<TokenizerRecord> tokenizer;
  /// By --valid-fraction.
  bool held_out = false;
  /// Whether a job put some row in more than once, so that no part of the dataset can validate the rest.
  bool repeated_rows = false;
  /// The --split-long of a job that made it or an input, or 0. A document's pieces may then be several rows.
  std::uint64_t cut_at = 0;
  /// By its own job or an earlier one. Only the first shard has them.
  std::set<ShortenedRow> shortened_rows = {};
  /// The format's name. Empty for a raw text, and for the first release's datasets with an index.
  std::string format = {};
  /// The digest of the tokenizer that --subword named.
  std::optional<std::uint64_t> subword = {};
  std::optional<ShardName> shard = {};
  /// Of a merge: a hash for each dataset in it, also by way of earlier merges.
  std::vector<std::uint64_t> parts = {};
  /// Of a manifest that was read: the inputs beyond those that it lists.
  std::uint64_t unlisted_inputs = 0;
  std::uint64_t unlisted_input_bytes = 0;
  /// Of select. Like the next three, they count for the whole dataset, even in a shard's manifest.
  std::vector<Step> steps = {};
  std::vector<Share> shares = {};
  /// What --where made of the input.
  std::optional<WhereCounts> where = {};
  /// Records that could not be used, and were left out on request.
  std::uint64_t skipped = 0;
  /// The lmprep that wrote it. Empty means this one.
  std::string release = {};
  /// Only the first shard has it. dataset/history.hpp says how it grows.
  History history = {};
  std::optional<TagsRecord> tags = {};

  /// Null if the option is not recorded, or has another type.
  template <class T>
  const T* option(const std::string& name) const {
    const auto found = options.find(name);
    return found == options.end() ? nullptr : std::get_if<T>(&found->second);
  }
  std::uint64_t input_bytes() const;
  /// That of an empty file if it is not listed.
  Digest listed_digest(const std::string& suffix) const {
    return files.contains(suffix) ? files.at(suffix) : Digest();
  }
  /// The first release marked its kept shards only by their command.
  bool is_shard() const { return shard || command == kKeptShardCommand; }
  bool is_flat() const { return !files.contains("") && !files.contains(".idx"); }
};

/// Relative to the same directory as `stem`, which may begin with a folder.
std::string manifest_name(const std::string& stem);

/// The stems of the datasets that have a manifest in `directory`, whether or not their files are there.
std::vector<std::string> stems_with_manifests(const std::string& directory);

/// A manifest with more would be too large to read.
void require_room_for_shortened_rows(std::size_t rows);

std::string to_json(const Manifest& manifest);
Manifest parse_manifest(std::string_view json, const std::string& path);
/// The manifest of the dataset at `prefix`, if it has one.
std::optional<Manifest> read_manifest(const std::string& prefix);

/// Narrows `common` to what also holds for `own`: the options, the dictionary and the tokenizers. A dataset
/// that is made from others needs these, since it may be joined with more in its turn. It also inherits their
/// repeated rows and cut documents.
void inherit_origin(const Manifest& own, std::optional<Manifest>& common);

/// Throws unless the file at `path` has the digest that a manifest lists.
void check_digest(const Digest& found, const Digest& listed, const std::string& path);

}  // namespace lmprep
