// --where, which judges a row's metadata.
#pragma once

#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "dataset/view.hpp"
#include "rows/row.hpp"
#include "text/json_record.hpp"
#include "text/metadata/members.hpp"
#include "text/where/condition.hpp"

namespace lmprep {

/// One for each worker.
class RowCondition {
 public:
  explicit RowCondition(const Condition& condition);

  /// The row must have its tag. An error names its origin.
  bool holds(const Row& row);
  /// For each comparison, a byte that is 1 if a row since the last call had its key.
  std::string take_keys_met();

 private:
  /// The cells that the metadata was made from, so that they compare as they do in the file.
  const std::vector<KeyValue>& read_cells(std::string_view metadata);

  const Condition& condition_;
  JsonRecordReader reader_;
  Buffer<char> padded_;
  std::string keys_met_;
  /// Of the latest row.
  std::string file_;
  bool file_has_cells_ = false;
  std::vector<JsonMember> members_;
  std::vector<std::string> texts_;
  std::vector<KeyValue> cells_;
};

/// A key that was misspelt or not kept would silently remove a whole input from a mix. `keys_met` is
/// take_keys_met() for all of that input's rows.
void refuse_unknown_keys(const Condition& condition, std::string_view keys_met, const std::string& input);
/// The same, as far as the manifests tell which keys were kept.
void require_kept_keys(const Condition& condition, const DatasetView& input);

}  // namespace lmprep
