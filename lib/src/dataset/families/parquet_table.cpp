// Parquet decodes only whole row groups, and its footer does not tell at which token one begins. So groups
// are first decoded in order, as far as a request needs, and their starts are noted. The latest ones are
// kept, because readers move through the file from its start to its end, each worker a little apart from the
// others.
#include "dataset/families/parquet_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "base/buffer.hpp"
#include "io/arrow/table_file.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kMostIdsKept = std::size_t{1} << 24;

std::optional<int> find_named_column(const ArrowSchema& table, std::string_view name) {
  for (int column = 0; column < table.n_children; ++column) {
    if (table.children[column]->name == name) return column;
  }
  return std::nullopt;
}

int ids_column_of(const ArrowSchema& table, std::string_view name, const std::string& path) {
  if (const std::optional<int> column = find_named_column(table, name)) return *column;
  throw Error(ErrorKind::data, fmt::format("the file has no column {}, and so is no tokenized dataset", name),
              path);
}

struct ListType {
  IdType offset;
  IdType id;
};

std::optional<ListType> find_list_type(const ArrowSchema& column) {
  const std::map<std::string_view, IdType> lists = {{"+l", IdType::int32}, {"+L", IdType::int64}};
  const std::map<std::string_view, IdType> integers = {
      {"c", IdType::int8},  {"C", IdType::uint8},  {"s", IdType::int16}, {"S", IdType::uint16},
      {"i", IdType::int32}, {"I", IdType::uint32}, {"l", IdType::int64}, {"L", IdType::uint64}};
  const ArrowSchema* item = lists.contains(column.format) ? column.children[0] : nullptr;
  if (item == nullptr || item->dictionary != nullptr || !integers.contains(item->format)) return std::nullopt;
  return ListType{lists.at(column.format), integers.at(item->format)};
}

ListType list_type_of(const ArrowSchema& column, const std::string& path) {
  if (const std::optional<ListType> type = find_list_type(column)) return *type;
  throw Error(ErrorKind::data, fmt::format("the column {} does not hold lists of integers", column.name),
              path);
}

/// Items of an array of integers, from `first` on.
void copy_integers(const ArrowArray& array, IdType type, std::uint64_t first, std::span<std::uint32_t> out) {
  if (out.empty()) return;
  const std::uint64_t skipped = static_cast<std::uint64_t>(array.offset) + first;
  widen_ids(type, 0, static_cast<const char*>(array.buffers[1]) + skipped * size_of(type), out);
}

struct RowGroupIds {
  std::size_t number = 0;
  Buffer<std::uint32_t> ids = {};
  std::vector<std::uint64_t> ends = {};  ///< Of its rows. Once it is kept, in the tokens of the whole file.
};

class ParquetTable : public IdTable {
 public:
  ParquetTable(const std::string& path, TableFile file, std::string_view name)
      : path_(path), name_(name), file_(std::move(file)), column_(ids_column_of(file_.schema(), name, path)) {
    list_type_of(*file_.schema().children[column_], path_);
    for (const std::uint64_t rows : file_.group_rows()) first_rows_.push_back(first_rows_.back() + rows);
  }

  std::uint64_t rows() const override { return first_rows_.back(); }

  std::size_t groups() const override { return first_rows_.size() - 1; }

  Group read_group(std::size_t number) const override {
    RowGroupIds group = decode(number);
    return {std::move(group.ids), std::move(group.ends)};
  }

  std::uint64_t count_tokens() override {
    const std::scoped_lock lock(mutex_);
    while (groups_seen() < groups()) decoded(groups_seen());
    return first_tokens_.back();
  }

  std::vector<std::uint64_t> read_ends(std::uint64_t first_row) override {
    const std::scoped_lock lock(mutex_);
    const std::size_t number = part_holding(first_rows_, first_row);
    while (groups_seen() < number) decoded(groups_seen());
    const std::span<const std::uint64_t> ends = decoded(number).ends;
    const std::span<const std::uint64_t> wanted = ends.subspan(first_row - first_rows_[number]);
    return {wanted.begin(), wanted.end()};
  }

  void read_ids(std::uint64_t first, std::span<std::uint32_t> out) override {
    const std::scoped_lock lock(mutex_);
    while (!out.empty()) {
      while (first_tokens_.back() <= first) decoded(groups_seen());
      const std::size_t number = part_holding(first_tokens_, first);
      const std::span<const std::uint32_t> all = decoded(number).ids;
      const std::span<const std::uint32_t> rest = all.subspan(first - first_tokens_[number]);
      const std::size_t count = std::min(rest.size(), out.size());
      std::ranges::copy(rest.first(count), out.begin());
      first += count;
      out = out.subspan(count);
    }
  }

 private:
  std::size_t groups_seen() const { return first_tokens_.size() - 1; }

  /// The groups before it must have been seen. Valid until the next call.
  const RowGroupIds& decoded(std::size_t number) {
    const auto found = std::ranges::find(kept_, number, &RowGroupIds::number);
    if (found != kept_.end()) return *found;
    constexpr std::size_t kMostGroupsKept = 4096;
    while (kept_.size() > 1 && (ids_kept_ > kMostIdsKept || kept_.size() > kMostGroupsKept)) {
      ids_kept_ -= kept_.front().ids.size() + kept_.front().ends.size();
      kept_.pop_front();
    }
    RowGroupIds& group = kept_.emplace_back(decode(number));
    for (std::uint64_t& end : group.ends) end += first_tokens_[number];
    ids_kept_ += group.ids.size() + group.ends.size();
    if (number == groups_seen()) first_tokens_.push_back(first_tokens_.back() + group.ids.size());
    return group;
  }

  RowGroupIds decode(std::size_t number) const {
    if (number >= groups())
      throw Error(ErrorKind::data, "the file has fewer tokens than its manifest says", path_);
    const Batches batches =
        file_.read({.columns = {{column_}}, .first_group = number, .end_group = number + 1});
    const int column = ids_column_of(*batches.schema, name_, path_);
    const ListType type = list_type_of(*batches.schema->children[column], path_);
    RowGroupIds group{number};
    while (const Owned<ArrowArray> batch = batches.next()) append_rows(*batch->children[column], type, group);
    if (group.ends.size() == first_rows_[number + 1] - first_rows_[number]) return group;
    throw Error(ErrorKind::data, fmt::format("row group {} has other rows than the footer says", number),
                path_);
  }

  void append_rows(const ArrowArray& lists, ListType type, RowGroupIds& group) const {
    if (lists.length == 0) return;
    const ArrowArray& items = *lists.children[0];
    if (lists.null_count > 0 || items.null_count > 0)
      throw Error(ErrorKind::data, fmt::format("{} holds a null in row group {}", name_, group.number),
                  path_);
    if (items.length >= UINT32_MAX)
      throw Error(ErrorKind::data, fmt::format("row group {} is too large to be read", group.number), path_);
    std::vector<std::uint32_t> offsets(static_cast<std::size_t>(lists.length) + 1);
    copy_integers(lists, type.offset, 0, offsets);
    const std::uint64_t start = group.ids.size();
    for (const std::uint32_t end : std::span(offsets).subspan(1))
      group.ends.push_back(start + end - offsets[0]);
    copy_integers(items, type.id, offsets[0], group.ids.extend(offsets.back() - offsets[0]));
  }

  std::string path_;
  std::string_view name_;
  TableFile file_;
  int column_;
  /// Where each group begins, and then where the last ends. The tokens reach only as far as has been seen.
  std::vector<std::uint64_t> first_rows_ = {0};
  std::vector<std::uint64_t> first_tokens_ = {0};
  std::mutex mutex_;
  std::deque<RowGroupIds> kept_;
  std::size_t ids_kept_ = 0;
};

}  // namespace

std::shared_ptr<IdTable> open_parquet_table(const std::string& path) {
  return std::make_shared<ParquetTable>(path, TableFile(path), kIdsColumn);
}

std::shared_ptr<IdTable> open_parquet_labels(const std::string& path) {
  TableFile file(path);
  const std::optional<int> column = find_named_column(file.schema(), kLabelsColumn);
  if (!column || !find_list_type(*file.schema().children[*column])) return nullptr;
  return std::make_shared<ParquetTable>(path, std::move(file), kLabelsColumn);
}

}  // namespace lmprep
