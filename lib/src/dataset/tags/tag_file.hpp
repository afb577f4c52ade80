// A shard's tags, in `.lmprep/STEM.tags`: blocks of runs, a directory of the blocks, the names of the input
// files, and a footer. Each block has a checksum, so that a reader of one row need not trust the file.
//
// Later releases must read these bytes. Numbers are little-endian u64, and hashes are XXH3-64.
//
//   blocks     B of them, end to end, each with up to 64 runs as runs.hpp spells them.
//   directory  For each block: its first row, its offset, its hash seeded with that row, and a guide. The
//              guide in entry i is the block that holds row i * ceil(R / B), or else the last block.
//   names      Where each of F names ends, counted from the start of the first, and then their bytes.
//   footer     R, the number of rows; B; the directory's offset; F; the sum of the blocks' hashes; the hash
//              of those five, seeded with that of the names' ends and bytes; and `LMPTAGS1`.
//
// In a file that only the delimiter divides, each piece between delimiters is a row. The manifest's `tags`
// has the footer's hash as `checksum`. Its `data_sample` is the hash of 256 bytes from each of the offsets
// (size div 16) * i of the ids' file, for i from 0 to 15.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/bytes.hpp"
#include "dataset/files.hpp"
#include "dataset/tags/runs.hpp"
#include "io/output_file.hpp"

namespace lmprep {

inline constexpr std::string_view kTagsSuffix = ".tags";

/// Relative to the same directory as `stem`.
std::string tags_name(const std::string& stem);
/// Beside a dataset that is being built.
inline std::string part_tags_name(const std::string& stem) { return stem + std::string(kTagsSuffix); }

/// An entry of the directory.
struct TagBlock {
  std::uint64_t first_row = 0;
  std::uint64_t offset = 0;
  std::uint64_t checksum = 0;
  /// In entry i, the block that holds row i * TagFooter::rows_in_stride(). It spares a search of all entries.
  std::uint64_t guide = 0;
};

struct TagFooter {
  std::uint64_t rows = 0;
  std::uint64_t blocks = 0;
  std::uint64_t directory_at = 0;
  std::uint64_t files = 0;
  std::uint64_t sum_of_checksums = 0;
  /// Of all that lies between the directory and this member.
  std::uint64_t checksum = 0;
  std::uint64_t magic = 0;

  std::uint64_t rows_in_stride() const { return divide_up(rows, blocks); }
};

/// A process may have only so many mappings, so a smaller file is read.
inline constexpr std::uint64_t kSmallestMappedTags = 16 * kKiB;

/// What a manifest says of a file of tags that was written for this file of ids.
Manifest::TagsRecord record_tags(const std::string& path, const Digest& digest, const std::string& data_path,
                                 std::vector<std::string> keys);
/// Appends those of the dataset's kept keys that `keys` lacks.
void add_kept_keys(const DatasetInfo& dataset, std::vector<std::string>& keys);

class TagWriter {
 public:
  /// `name_of` is asked once for each of the runs' files.
  TagWriter(OutputFile& file, std::function<std::string(std::uint64_t)> name_of)
      : file_(file), name_of_(std::move(name_of)) {}

  void add(TagRun run);
  /// The caller closes the file.
  void finish();

 private:
  std::uint64_t number_of(std::uint64_t file);
  void append(const TagRun& run);
  void end_block();
  void add_guides(const TagFooter& footer);

  OutputFile& file_;
  std::function<std::string(std::uint64_t)> name_of_;
  /// Files are numbered as they first occur, and once for each name.
  std::unordered_map<std::uint64_t, std::uint64_t> numbers_by_file_;
  std::unordered_map<std::string, std::uint64_t> numbers_by_name_;
  std::string names_;
  std::vector<std::uint64_t> name_ends_;

  RunJoiner joiner_;
  RunEncoder block_;
  std::size_t runs_in_block_ = 0;
  TagBlock open_;
  std::uint64_t rows_ = 0;
  std::vector<TagBlock> directory_;
  std::string unwritten_;
};

/// The tags of one shard's rows. Where none are recorded, a row's origin is the shard and its place there. It
/// keeps no file open. Thread-safe, and once it is held, without a lock.
class ShardTags {
 public:
  /// Reads nothing yet. Only a manifest that still fits the dataset vouches for a file of tags.
  explicit ShardTags(const DatasetInfo& dataset);
  /// For a file that is known to be the right one.
  explicit ShardTags(std::string path) : path_(std::move(path)) {}

  bool are_recorded() const { return !path_.empty(); }
  /// Empty unless they are.
  const std::string& path() const { return path_; }
  /// Maps or reads the file, so that it may be replaced or removed. Before any other use, which is what
  /// throws if this fails: ids can be trained on without their tags.
  void hold();
  /// Throws if another tool has rewritten the ids and kept their size. It reads them all, once, only if they
  /// are few, or newer than the manifest. `data` is their file, if that is mapped, as it is for hold().
  void check_data(std::optional<std::string_view> data = {}) const;
  /// Reads all of the file. Throws unless it is as it was written.
  void check_digest(const ParallelFor& parallel_for) const;
  /// Throws if tags are recorded for another number of rows.
  void check_rows(std::uint64_t rows) const;
  std::uint64_t file_count() const { return are_recorded() ? index().footer.files : 1; }
  /// For a run's `file`.
  std::string_view file_name(std::uint64_t number) const;

  /// Quick for rows that ascend. For one thread.
  class Cursor {
   public:
    explicit Cursor(const ShardTags& tags) : tags_(tags) {}
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;

    /// What is left of a run from this row on. Its metadata is valid until the next call, or if the file is
    /// held, as long as that.
    TagRun at(std::uint64_t row);

   private:
    /// Bytes that were read ahead.
    struct Window {
      std::uint64_t offset = 0;
      std::string bytes;
    };

    std::string_view read(std::uint64_t offset, std::uint64_t size, Window& window);
    TagBlock read_entry(std::uint64_t number);
    std::uint64_t find_block(std::uint64_t row);
    void load_block(std::uint64_t number);

    const ShardTags& tags_;
    std::optional<os::File> file_;
    Window entries_;
    Window blocks_;
    std::uint64_t next_block_ = 0;
    std::uint64_t block_end_ = 0;  ///< The row after the loaded block.
    RunDecoder runs_;
    TagRun run_ = {.rows = 0};
    std::uint64_t run_begin_ = 0;
  };

 private:
  struct Index {
    TagFooter footer;
    std::uint64_t file_bytes = 0;
    std::string_view names;  ///< Their ends, and then their bytes.
  };

  os::File open() const;
  const Index& index() const;
  Index read_index() const;
  bool may_data_be_rewritten() const;
  Error damaged() const;

  std::string prefix_;
  std::string path_;
  /// These four are those of a published dataset.
  std::optional<Manifest::TagsRecord> listed_;
  std::optional<OpenedMarker> marker_;
  std::string data_path_;
  Digest data_digest_;

  std::optional<std::string_view> held_;
  std::string copy_;
  std::optional<os::Mapping> mapping_;
  std::optional<Error> failure_to_hold_;
  bool was_data_suspect_ = false;  ///< At that time.

  mutable std::mutex mutex_;
  mutable std::atomic<bool> has_index_ = false;
  mutable Index index_;
  mutable std::string names_;
  mutable std::atomic<bool> is_data_checked_ = false;
};

}  // namespace lmprep
