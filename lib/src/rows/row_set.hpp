// Stored datasets as one list of rows, which is what jobs read.
//
// A row is a document or a sentence, in each of one to three *tracks*: a pair has a track for each side, and
// perhaps one for its alignments. The list is divided into *units*, each of which can be read by itself. They
// follow from the files' headers alone, so every task of a sharded job finds the same ones.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/parallel_for.hpp"
#include "dataset/files.hpp"
#include "dataset/tags/tag_ranges.hpp"
#include "rows/row_numbers.hpp"

namespace lmprep {

inline constexpr std::size_t kMostTracks = 3;

struct TrackForm {
  /// Of the part that a gather writes. It has an index.
  Storage storage;
  /// Bytes of an id on its way: 2 or 4.
  std::size_t width = 4;
  /// Every id is below this.
  std::uint64_t symbols = kImpossibleId;
  Columns columns = {};
  bool holds_alignments = false;

  std::size_t token_bytes() const { return width + columns.size(); }
};

/// The form in which rows are read and written, however they are stored.
struct RowForm {
  std::vector<TrackForm> tracks;
  /// A tokenizer's, or fairseq's `</s>`.
  std::optional<std::uint32_t> delimiter = {};
  /// If not, it ends the row.
  bool delimiter_leads = false;
  /// A row that lacks it gets it.
  bool needs_delimiter = false;
  /// If not, a document's sentences are written as one.
  bool keeps_sentences = false;
  /// If not, a gather moves only the rows' origins.
  bool has_metadata = false;
};

/// For a pass that finds other rows than an earlier one did.
Error changed_rows_error(const std::string& path = "");

/// A file as it was when the rows were listed.
struct RowFile {
  std::string path;
  os::Status status;                  ///< Without an identity if it was noted on another machine.
  std::optional<Digest> listed = {};  ///< In a manifest.

  /// Throws if it has been changed or replaced since.
  void check_unchanged() const;
};

/// A dataset for each track, all with the same rows.
struct RowShard {
  std::size_t input = 0;
  const Format* format = nullptr;
  std::vector<std::string> prefixes = {};
  /// Among the set's.
  std::size_t first_file = 0;
  std::size_t files = 0;
  /// Of all tracks.
  std::uint64_t tokens = 0;
  /// What its units are cut from. Tokens serve if only the delimiter shows its rows.
  enum class Measure { rows, row_groups, tokens };
  Measure measure = Measure::rows;
  std::uint64_t length = 0;
  /// 0 if neither an index nor a manifest tells.
  std::uint64_t known_rows = 0;
  /// Its last document may go on in the next shard.
  bool is_continued = false;
  /// Shared by its readers, unless its measure is rows.
  std::shared_ptr<RowNumbers> numbers = std::make_shared<RowNumbers>();
  /// By track. Ask RowSet::tags_of() for them, since a set that was stored opens them only then.
  mutable std::vector<std::shared_ptr<const ShardTags>> tags = {};
  /// In such a set, perhaps the names of those tags' files, by track.
  std::vector<std::vector<std::string>> input_files = {};

  /// How much of its length a unit takes, to have about so many tokens.
  std::uint64_t unit_length(std::uint64_t tokens_each) const;
};

/// The rows that begin in [begin, end) of a shard's length.
struct RowUnit {
  std::size_t shard = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// The units of all shards in turn. They are computed, since there may be tens of millions.
class RowUnits {
 public:
  void add_shard(Slices slices);
  std::size_t size() const { return firsts_.back(); }
  RowUnit operator[](std::size_t number) const;
  /// For the number of shards, this gives size().
  std::size_t first_of(std::size_t shard) const { return firsts_[shard]; }

 private:
  std::vector<Slices> slices_;
  std::vector<std::uint64_t> firsts_ = {0};
};

struct RowSet {
  RowForm form = {};
  std::vector<RowFile> files = {};
  std::vector<RowShard> shards = {};
  RowUnits units = {};
  std::shared_ptr<std::mutex> tags_mutex = std::make_shared<std::mutex>();

  /// Throws unless the tracks have the same number of rows.
  void add_shard(std::size_t input, const std::vector<DatasetInfo>& tracks);
  /// After the last shard.
  void cut_units(std::uint64_t tokens_each);
  std::uint64_t tokens() const;
  std::uint64_t known_rows() const;
  /// Thread-safe.
  const std::vector<std::shared_ptr<const ShardTags>>& tags_of(const RowShard& shard) const;
  /// For the `file_number` of a tag in this track.
  std::string_view input_file_name(std::size_t track, std::uint64_t file_number) const;
};

}  // namespace lmprep
