// JSON Lines: each line is an object, and the keys name its fields.
#include "source/formats/line_records.hpp"
#include "text/json_record.hpp"

namespace lmprep {
namespace {

class JsonLinesReader : public DocumentReader {
 public:
  explicit JsonLinesReader(const RecordOptions& options)
      : options_(options), json_(options.keys, options.text.errors, options.keys_flag), filter_(options) {}

  void read(std::string_view text, DocumentBatch& batch) override {
    read_line_records(text, options_, filter_, batch, [&](std::string_view record, std::uint32_t line) {
      for (const std::vector<std::string_view>& texts : json_.read(record)) batch.add_field(texts);
      batch.lines.replaced.insert(batch.lines.replaced.end(), json_.replaced(), line);
    });
  }

 private:
  const RecordOptions& options_;
  JsonRecordReader json_;
  JsonFilter filter_;
};

}  // namespace

DocumentFormat json_lines_format() {
  return {.has_keys = true, .make_reader = make_document_reader<JsonLinesReader>};
}

}  // namespace lmprep
