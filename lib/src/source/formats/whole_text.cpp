// Plain text: each file that is not empty is a document.
#include "lmprep/error.hpp"
#include "source/documents.hpp"
#include "text/cleaner.hpp"

namespace lmprep {
namespace {

class WholeTextReader : public DocumentReader {
 public:
  explicit WholeTextReader(const RecordOptions& options) : options_(options) {}

  void read(std::string_view text, DocumentBatch& batch) override {
    if (text.empty()) return;
    if (text.size() > options_.longest)
      throw Error(ErrorKind::data, record_too_long(Unit::Kind::file, options_.longest), "", 1);
    require_utf8(text);
    const bool has_cr = text.find('\r') != std::string_view::npos;
    if (has_cr && options_.text.line_ends == LineEnds::any) text = with_line_feeds(text);
    batch.add_field({&text, 1});
    batch.add_record(text, 1);
    batch.lines.count = 1;
  }

 private:
  /// As Python reads a text file, and so nanoGPT's scripts: CRLF and CR become LF.
  std::string_view with_line_feeds(std::string_view text) {
    translated_.clear();
    for (std::size_t cr = text.find('\r'); cr != std::string_view::npos; cr = text.find('\r')) {
      translated_.append(text.substr(0, cr));
      text.remove_prefix(cr + 1);
      if (!text.starts_with('\n')) translated_.push_back('\n');
    }
    translated_.append(text);
    return bytes_of(translated_);
  }

  const RecordOptions& options_;
  Buffer<char> translated_;
};

}  // namespace

DocumentFormat whole_text_format() {
  return {.unit = Unit::Kind::file, .make_reader = make_document_reader<WholeTextReader>};
}

}  // namespace lmprep
