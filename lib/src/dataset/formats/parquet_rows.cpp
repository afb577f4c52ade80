#include "dataset/formats/parquet_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>

#include "dataset/formats/parquet_lists.hpp"

namespace lmprep {
namespace {

/// 0 for padding. Some packers number a row's documents in it, as 1, 1, 2, 2, 0.
constexpr std::string_view kAttentionColumn = "attention_mask";
/// TRL's masks, with 1 for each token that is trained on.
constexpr std::array<std::string_view, 2> kMaskColumns = {"completion_mask", "assistant_masks"};
/// The sizes of a packed row's documents. Older packers restart the positions at 0 instead.
constexpr std::string_view kLengthsColumn = "seq_lengths";
constexpr std::string_view kPositionsColumn = "position_ids";

/// Tools disagree on whether such a mask marks a token or the one before it.
bool is_unknown_mask(const ArrowSchema& column) {
  const std::string_view name = column.name;
  if (name == "special_tokens_mask" || name.ends_with(kAttentionColumn)) return false;
  const bool is_named_as_mask = name == "mask" || name.ends_with("_mask") || name.ends_with("_masks");
  return is_named_as_mask && is_list_column(column);
}

/// The name of a column that says something about the ids, as a constant. Throws if it cannot be obeyed.
std::optional<std::string_view> meaningful_name(const ArrowSchema& column, const std::string& path) {
  for (const std::string_view name :
       {kIdsColumn, kAttentionColumn, kLengthsColumn, kMaskColumns[0], kMaskColumns[1]}) {
    if (column.name != name) continue;
    if (holds_integer_lists(column) || (name != kIdsColumn && holds_boolean_lists(column))) return name;
    throw Error(ErrorKind::data, fmt::format("the column {} does not hold lists of integers", name), path);
  }
  // With another type, these are a classifier's labels or an image's positions.
  for (const std::string_view name : {kLabelsColumn, kPositionsColumn}) {
    if (column.name == name && holds_integer_lists(column)) return name;
  }
  if (!is_unknown_mask(column)) return std::nullopt;
  throw Error(ErrorKind::data,
              fmt::format("the column {} may be a loss mask, which would be lost; if it has 1 at each token "
                          "that is trained on, rename it to completion_mask, and else remove it",
                          column.name),
              path);
}

/// The columns of one row group, on their way to documents.
class RowGroup {
 public:
  RowGroup(std::map<std::string_view, IntegerLists> columns, const std::string& path, std::size_t number)
      : columns_(std::move(columns)), ids_(columns_.at(kIdsColumn)), path_(path), number_(number) {}

  IdTable::Group to_documents(bool has_mask) && {
    check_sizes();
    if (find(kAttentionColumn) != nullptr) drop_padding();
    IdTable::Group group;
    if (has_mask) group.mask = loss_mask();
    group.ends = document_ends();
    group.ids = std::move(ids_.values);
    return group;
  }

 private:
  const IntegerLists* find(std::string_view name) const {
    const auto found = columns_.find(name);
    return found != columns_.end() ? &found->second : nullptr;
  }

  Error error(const std::string& text) const {
    return {ErrorKind::data, fmt::format("in row group {}, {}", number_, text), path_};
  }

  void check_sizes() const {
    for (const auto& [name, column] : columns_) {
      if (name == kLengthsColumn || column.ends == ids_.ends) continue;
      throw error(fmt::format(
          "{} has not one value for each id, and would be lost; mend or remove that column", name));
    }
  }

  void drop_padding() {
    const Buffer<std::uint32_t>& attention = columns_.at(kAttentionColumn).values;
    if (std::ranges::find(attention, 0U) == attention.end()) return;
    const std::vector<bool> is_kept(attention.begin(), attention.end());
    for (auto& [name, column] : columns_) {
      if (name != kLengthsColumn) column.keep(is_kept);
    }
  }

  /// A token is trained on only if every column says so.
  std::vector<std::uint8_t> loss_mask() const {
    std::vector<std::uint8_t> mask(ids_.values.size(), 1);
    if (const IntegerLists* labels = find(kLabelsColumn)) apply_labels(labels->values, mask);
    for (const std::string_view name : kMaskColumns) {
      const IntegerLists* column = find(name);
      if (column == nullptr) continue;
      for (std::size_t i = 0; i < mask.size(); ++i) {
        if (column->values[i] > 1) throw error(fmt::format("{} has a value other than 0 and 1", name));
        if (column->values[i] == 0) mask[i] = 0;
      }
    }
    return mask;
  }

  void apply_labels(std::span<const std::uint32_t> labels, std::span<std::uint8_t> mask) const {
    bool follow_ids = true;
    for (std::size_t i = 0; i < mask.size(); ++i) {
      const bool is_ignored = labels[i] == kImpossibleId;  // as any negative value is read
      mask[i] = is_ignored ? 0 : 1;
      follow_ids &= is_ignored || labels[i] == ids_.values[i];
    }
    if (follow_ids) return;
    throw error(
        "the labels are neither their ids nor -100, and would be lost; if they are shifted, shift them back, "
        "and else remove that column");
  }

  std::vector<std::uint64_t> document_ends() const {
    if (const IntegerLists* lengths = find(kLengthsColumn)) return ends_by_lengths(*lengths);
    const IntegerLists* positions = find(kPositionsColumn);
    const IntegerLists* attention = find(kAttentionColumn);
    if (positions == nullptr && attention == nullptr) return ids_.ends;

    std::vector<std::uint64_t> ends;
    for (std::size_t row = 0; row < ids_.ends.size(); ++row) {
      for (std::uint64_t i = ids_.start(row) + 1; i < ids_.ends[row]; ++i) {
        const bool restarts = positions != nullptr && positions->values[i] == 0;
        const bool is_renumbered = attention != nullptr && attention->values[i] != attention->values[i - 1];
        if (restarts || is_renumbered) ends.push_back(i);
      }
      ends.push_back(ids_.ends[row]);
    }
    return ends;
  }

  std::vector<std::uint64_t> ends_by_lengths(const IntegerLists& lengths) const {
    std::vector<std::uint64_t> ends;
    std::uint64_t end = 0;
    for (std::size_t row = 0; row < ids_.ends.size(); ++row) {
      for (std::uint64_t i = lengths.start(row); i < lengths.ends[row]; ++i) {
        end += lengths.values[i];
        ends.push_back(end);
      }
      if (end != ids_.ends[row])
        throw error(fmt::format("the {} of row {} do not add up to its ids", kLengthsColumn, row));
    }
    return ends;
  }

  std::map<std::string_view, IntegerLists> columns_;
  IntegerLists& ids_;
  const std::string& path_;
  std::size_t number_;
};

std::size_t column_named(const ArrowSchema& table, std::string_view name, const std::string& path) {
  for (std::size_t column = 0; column < static_cast<std::size_t>(table.n_children); ++column) {
    if (table.children[column]->name == name) return column;
  }
  throw Error(ErrorKind::not_found,
              fmt::format("the file has no column {}, and so is no tokenized dataset", name), path);
}

}  // namespace

bool is_token_column(std::string_view name) {
  const std::array names = {kIdsColumn,       kLabelsColumn,   kAttentionColumn, kLengthsColumn,
                            kPositionsColumn, kMaskColumns[0], kMaskColumns[1]};
  return std::ranges::count(names, name) != 0;
}

ParquetRows::ParquetRows(const std::string& path) : path_(path), file_(path) {
  const ArrowSchema& table = file_.schema();
  column_named(table, kIdsColumn, path_);
  for (int column = 0; column < table.n_children; ++column) {
    const std::optional<std::string_view> name = meaningful_name(*table.children[column], path_);
    if (!name || has_column(*name)) continue;
    names_.push_back(*name);
    columns_.push_back({column});
  }
}

bool ParquetRows::has_column(std::string_view name) const { return std::ranges::count(names_, name) != 0; }

bool ParquetRows::has_mask() const {
  return has_column(kLabelsColumn) || has_column(kMaskColumns[0]) || has_column(kMaskColumns[1]);
}

bool ParquetRows::may_be_packed() const {
  return has_column(kLengthsColumn) || has_column(kPositionsColumn) || has_column(kAttentionColumn);
}

IdTable::Group ParquetRows::read_group(std::size_t number) const {
  const RecordBatches batches =
      file_.read({.columns = columns_, .first_group = number, .end_group = number + 1});
  std::map<std::string_view, IntegerLists> columns;
  for (const std::string_view name : names_) columns.try_emplace(name);
  while (const Owned<ArrowArray> batch = batches.next()) {
    for (auto& [name, lists] : columns) {
      const std::size_t column = column_named(*batches.schema, name, path_);
      const ArrowArray& rows = *batch->children[column];
      if (has_nulls(rows))
        throw Error(ErrorKind::data, fmt::format("{} holds a null in row group {}", name, number), path_);
      if (rows.children[0]->length >= UINT32_MAX)
        throw Error(ErrorKind::data, fmt::format("row group {} is too large to be read", number), path_);
      lists.append(*batches.schema->children[column], rows);
    }
  }
  for (const auto& [name, lists] : columns) {
    if (lists.ends.size() == group_rows()[number]) continue;
    throw Error(ErrorKind::data, fmt::format("row group {} has other rows than the footer says", number),
                path_);
  }
  return RowGroup(std::move(columns), path_, number).to_documents(has_mask());
}

}  // namespace lmprep
