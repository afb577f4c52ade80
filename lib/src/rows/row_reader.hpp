#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "dataset/reader.hpp"
#include "rows/row.hpp"

namespace lmprep {

/// The rows [first_row, end_row) of a unit.
struct UnitPiece {
  RowUnit unit;
  std::uint64_t first_row = 0;
  std::uint64_t end_row = UINT64_MAX;
};

/// Reads the units of a set with a few large reads each, and gives their rows in the set's form. One for each
/// worker.
class RowReader {
 public:
  /// The row is valid during the call.
  using Visit = std::function<void(const Row&)>;

  enum class Ids {
    unchecked,
    to_be_shown,  ///< Only their range is checked, so that one can look at a file that a crash has damaged.
    checked_before,  ///< By an earlier pass, or their values do not matter.
  };

  enum class Tags { unread, read };

  RowReader(const RowSet& set, Ids ids, Tags tags = Tags::unread)
      : set_(set),
        checks_(ids != Ids::checked_before),
        checks_ends_(ids == Ids::unchecked),
        checks_tagged_data_(ids == Ids::to_be_shown),
        reads_tags_(tags == Tags::read) {}

  /// One of the set's units, by its number.
  void read(std::size_t number, const Visit& visit) { read_unit(set_.units[number], visit); }
  void read(const UnitPiece& piece, const Visit& visit);

 private:
  /// A run of one track's tokens.
  struct Loaded {
    std::uint64_t first_token = 0;
    std::size_t tokens = 0;
    Buffer<char> ids;
    ByColumn<Buffer<char>> columns;

    void restart(std::uint64_t token);
  };

  void read_unit(const RowUnit& unit, const Visit& visit);
  void open(std::size_t number);
  void load(const DatasetReader& reader, std::size_t track, std::uint64_t first, std::size_t count);
  void take_wide_ids(std::size_t track, std::uint64_t first, const std::string& path);
  Row::Track view(std::size_t track, std::uint64_t first_token, std::uint64_t end_token) const;

  void list_rows(const RowUnit& unit);
  void list_documents(const RowUnit& unit);
  void read_listed(const RowUnit& unit, const Visit& visit);
  void read_table(const RowUnit& unit, const Visit& visit);
  void read_delimited(const RowUnit& unit, const Visit& visit);
  /// Without a delimiter, each shard is one row.
  bool is_continued(const RowShard& shard) const { return shard.is_continued && set_.form.delimiter; }
  std::uint64_t find_row_start(std::uint64_t from) const;
  std::uint64_t load_rest_of_row(std::uint64_t searched);

  void check_sentence_end(const Row& row, std::uint64_t number) const;
  void deliver_whole(std::uint64_t first_token, std::uint64_t end_token, const Visit& visit);
  void deliver(Row row, const Visit& visit);
  void open_tags(const RowShard& shard);
  void add_tags(Row& row);

  const RowSet& set_;
  bool checks_;
  bool checks_ends_;
  bool checks_tagged_data_;  ///< Other readers' jobs check the digests themselves.
  bool reads_tags_;

  const RowShard* shard_ = nullptr;
  bool stored_delimiter_leads_ = false;
  std::deque<DatasetReader> readers_;  ///< By track, unless the shard is a table.
  std::shared_ptr<IdTable> table_;

  /// By track, the token at which each of the unit's rows begins, and then where the last one ends.
  std::array<std::vector<std::uint64_t>, kMostTracks> starts_;
  /// If the index lists documents: the sizes of the first track's sentences, and the number of each row's
  /// first sentence among them.
  std::vector<std::uint32_t> sentence_sizes_;
  std::vector<std::uint64_t> first_sentences_;

  /// Within the shard, of the next row. It is kept up only for tags.
  std::uint64_t row_number_ = 0;
  std::deque<ShardTags::Cursor> tag_cursors_;  ///< By track.
  std::array<RowTag, kMostTracks> tags_;

  std::array<Loaded, kMostTracks> loaded_;
  Buffer<std::uint32_t> wide_;
  /// A row whose delimiter was moved or added.
  Loaded reformed_;
  std::vector<std::uint32_t> reformed_sentences_;
};

}  // namespace lmprep
