// What the jobs that read documents share. Their options have the same members for it.
#pragma once

#include <string>
#include <vector>

#include "run/job.hpp"
#include "source/documents.hpp"
#include "source/text_file.hpp"

namespace lmprep {

/// Throws if the keys or the encoding cannot be meant.
void check_record_options(const DocumentFormat& format, const RecordOptions& records);

/// Null for an empty text.
std::shared_ptr<const Condition> parse_where(const std::string& text);
/// Throws if they cannot be meant.
std::vector<std::string> checked_kept_keys(const std::vector<std::string>& keys);

template <class Options>
RecordOptions record_options(const Options& o) {
  RecordOptions records{o.json_keys, o.max_record_bytes, {o.encoding, o.errors, o.line_ends}};
  records.where = parse_where(o.where);
  if constexpr (requires { o.keep; }) records.kept_keys = checked_kept_keys(o.keep);
  records.format = o.input_format;
  check_record_options(document_format(o.input_format), records);
  return records;
}

/// The files that `names` mean, in their order.
Input find_all(Job& job, const std::vector<std::string>& names);
/// Those, or else a caller's texts.
Input find_documents(Job& job, const std::vector<std::string>& names, const Texts& texts);

}  // namespace lmprep
