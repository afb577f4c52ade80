#include "jobs/examine/decode_documents.hpp"

#include <fmt/core.h>

#include "base/stop.hpp"
#include "base/utf8.hpp"

namespace lmprep {
namespace {

/// Ids from another source may end within a character, which becomes U+FFFD.
void append_json_string(std::string_view text, std::string& out) {
  out += '"';
  while (!text.empty()) {
    const CodePoint c = first_code_point(text);
    if (c.value == '"' || c.value == '\\' || c.value == '\n') {
      out += {'\\', c.value == '\n' ? 'n' : text.front()};
    } else if (c.value < ' ') {
      out += fmt::format("\\u{:04x}", std::uint32_t{c.value});
    } else {
      out += c.valid ? text.substr(0, c.size) : "\uFFFD";
    }
    text.remove_prefix(c.size);
  }
  out += '"';
}

class DocumentDecoder {
 public:
  DocumentDecoder(const StoredDataset& dataset, const LoadedTokenizer& tokenizer,
                  std::uint64_t first_sequence)
      : dataset_(dataset),
        tokenizer_(tokenizer),
        delimiter_(dataset.tokenizer_record() != nullptr ? dataset.tokenizer_record()->delimiter
                                                         : tokenizer.traits().end_of_document),
        cursor_(dataset.reader, first_sequence) {}

  void append_document(std::uint64_t sequences, std::string& out) {
    out += sequences == 1 ? R"({"text": )" : R"({"text": [)";
    for (std::uint64_t i = 0; i < sequences; ++i) {
      if (i != 0) out += ", ";
      text_.clear();
      tokenizer_.decode(without_frame(next_sequence(), i + 1 == sequences), text_);
      append_json_string(text_, out);
    }
    out += sequences == 1 ? "}\n" : "]}\n";
  }

 private:
  using Ids = std::span<const std::uint32_t>;

  Ids next_sequence() {
    cursor_.next();
    const Ids ids = cursor_.ids();
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] >= tokenizer_.traits().size)
        throw id_out_of_range_error(dataset_, cursor_.extent().start + i, ids[i]);
    }
    return ids;
  }

  Ids without_frame(Ids ids, bool ends_document) const {
    const Ids before = tokenizer_.traits().frame_before;
    const Ids after = tokenizer_.traits().frame_after;
    if (ends_document && !ids.empty() && ids.back() == delimiter_) ids = ids.first(ids.size() - 1);
    const bool framed = ids.size() >= before.size() + after.size() &&
                        std::ranges::equal(ids.first(before.size()), before) &&
                        std::ranges::equal(ids.last(after.size()), after);
    return framed ? ids.subspan(before.size(), ids.size() - before.size() - after.size()) : ids;
  }

  const StoredDataset& dataset_;
  const LoadedTokenizer& tokenizer_;
  std::optional<std::uint32_t> delimiter_;
  SentenceCursor cursor_;
  std::string text_;
};

}  // namespace

void decode_documents(Job& job, StoredDataset& dataset, std::uint64_t begin, std::uint64_t end,
                      const std::function<void(std::string_view)>& write) {
  dataset.find_tokenizer();
  if (!dataset.tokenizer) {
    const Manifest::TokenizerRecord* record = dataset.tokenizer_record();
    const bool named = record != nullptr && !record->path.empty();
    throw Error(ErrorKind::not_found,
                fmt::format("the tokenizer {}; pass --tokenizer-model or --ids",
                            named ? record->path + " is gone or has changed" : "is not known"),
                dataset.prefix);
  }
  const DatasetReader& reader = dataset.reader;
  DocumentDecoder decoder(dataset, *dataset.tokenizer, reader.read_document_bounds(begin, 0)[0]);
  const Slices slices{end - begin, 16384};
  std::string lines;
  for (std::size_t slice = 0; slice < slices.count(); ++slice) {
    const auto bounds = reader.read_document_bounds(begin + slices.begin(slice), slices.size(slice));
    for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
      throw_if_stopped(job.stop());
      decoder.append_document(bounds[i + 1] - bounds[i], lines);
      if (lines.size() >= 64 * kKiB) write(std::exchange(lines, {}));
    }
  }
  if (!lines.empty()) write(lines);
}

}  // namespace lmprep
