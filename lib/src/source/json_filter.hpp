#pragma once

#include "text/json_record.hpp"
#include "text/where/condition.hpp"
#include "text/where/tally.hpp"

namespace lmprep {

/// One worker's --where for records that are JSON. It has a parser of its own, so that a record that fails
/// need not have a valid text, and so that it also serves the readers that pass records on whole.
class JsonFilter {
 public:
  /// Without a condition it keeps everything, and parses nothing.
  explicit JsonFilter(const Condition* condition) : condition_(condition) {
    if (condition != nullptr) json_.emplace(condition->keys());
  }

  /// `record` is as JsonRecordReader needs it. Throws if it is invalid, or has a value of another type.
  bool keeps(std::string_view record, std::uint32_t line, WhereTally& tally) {
    return !json_ || tally.test(*condition_, json_->read_values(record), line);
  }

 private:
  const Condition* condition_;
  std::optional<JsonRecordReader> json_;
};

}  // namespace lmprep
