// Plain text: each line is a document.
#include "source/formats/line_records.hpp"
#include "text/cleaner.hpp"

namespace lmprep {
namespace {

class LinesReader : public DocumentReader {
 public:
  explicit LinesReader(const RecordOptions& options) : options_(options), filter_(options) {}

  void read(std::string_view text, DocumentBatch& batch) override {
    require_utf8(text);
    read_line_records(text, options_, filter_, batch, [&](std::string_view line, std::uint32_t /*number*/) {
      batch.add_field({&line, 1});
    });
  }

 private:
  const RecordOptions& options_;
  JsonFilter filter_;  ///< For whole records.
};

}  // namespace

DocumentFormat lines_format() { return {.make_reader = make_document_reader<LinesReader>}; }

}  // namespace lmprep
