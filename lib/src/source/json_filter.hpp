#pragma once

#include "source/documents.hpp"
#include "text/json_record.hpp"
#include "text/metadata/picker.hpp"
#include "text/where/condition.hpp"
#include "text/where/tally.hpp"

namespace lmprep {

/// One worker's --where and --keep for records that are JSON. It has a parser of its own, so that a record
/// that fails need not have a valid text, and so that it also serves the readers that pass records on whole.
class JsonFilter {
 public:
  /// Without either it keeps every record, and parses nothing.
  explicit JsonFilter(const RecordOptions& options) : condition_(options.where.get()) {
    if (condition_ != nullptr) json_.emplace(condition_->keys());
    if (!options.kept_keys.empty()) picker_.emplace(options.kept_keys, options.longest);
  }

  /// `record` is as JsonRecordReader needs it. Throws if it is invalid, or has a value of another type.
  bool keeps(std::string_view record, std::uint32_t line, WhereTally& tally) {
    return !json_ || tally.test(*condition_, json_->read_values(record), line);
  }

  /// Empty unless keys are kept.
  std::string_view metadata_of(std::string_view record) { return picker_ ? picker_->pick(record) : ""; }

 private:
  const Condition* condition_;
  std::optional<JsonRecordReader> json_;
  std::optional<MetadataPicker> picker_;
};

}  // namespace lmprep
