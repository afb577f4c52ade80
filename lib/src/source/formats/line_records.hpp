// What the formats with a record on each line share.
#pragma once

#include "lmprep/error.hpp"
#include "source/documents.hpp"
#include "source/json_filter.hpp"
#include "text/line_reader.hpp"

namespace lmprep {

/// Calls `add_fields` with each line that is not blank and passes the filter, and its number. If that throws,
/// it must have added nothing.
template <class AddFields>
void read_line_records(std::string_view text, const RecordOptions& options, JsonFilter& filter,
                       DocumentBatch& batch, AddFields add_fields) {
  LineReader lines(text);
  while (!lines.done()) {
    const std::string_view record = lines.next();
    const auto line = static_cast<std::uint32_t>(lines.count());
    if (record.size() > options.longest)
      throw Error(ErrorKind::data, record_too_long(Unit::Kind::line, options.longest), "", line);
    if (options.keeps_blank_lines ? record.empty() : trim_start(record).empty()) continue;
    try {
      if (!filter.keeps(record, line, batch.lines.where)) continue;
      const std::string_view metadata = filter.metadata_of(record);
      add_fields(record, line);
      batch.add_record(record, line, metadata);
    } catch (const Error& error) {
      batch.skip(line, error.message().text);
    }
  }
  batch.lines.count = lines.count();
  batch.lines.first_lone_cr = lines.first_lone_cr();
}

}  // namespace lmprep
