#include "jobs/examine/decode_documents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/stop.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "text/json_string.hpp"
#include "tokenizer/decoders.hpp"

namespace lmprep {
namespace {

/// Ids from another source may end within a character, which becomes U+FFFD.
void append_decoded_text(const std::string& text, std::string& out) {
  append_json_characters(with_valid_utf8(text), out);
}

/// The same between the brackets of a mask, which the text's own must not look like.
void append_masked_text(const std::string& text, std::string& out) {
  std::string escaped;
  append_decoded_text(text, escaped);
  replace_all(escaped, "\u27E6", "\\u27e6");
  replace_all(escaped, "\u27E7", "\\u27e7");
  out += escaped;
}

using IdSpan = std::span<const std::uint32_t>;

IdSpan next_sequence(SentenceCursor& cursor, const StoredDataset& shard) {
  cursor.next();
  const IdSpan ids = cursor.ids();
  const std::uint32_t symbols = shard.tokenizer->traits().size;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] >= symbols) throw id_out_of_range_error(shard, cursor.extent().start + i, ids[i]);
  }
  return ids;
}

IdSpan without_delimiter(IdSpan ids, const DatasetReader& reader) {
  if (ids.empty()) return ids;
  if (reader.info().family().delimiter_leads()) return ids.subspan(ids.front() == reader.delimiter() ? 1 : 0);
  return ids.first(ids.size() - (ids.back() == reader.delimiter() ? 1 : 0));
}

Manifest::Frame frame_of(const StoredDataset& shard) {
  const Manifest::TokenizerRecord* record = shard.info().tokenizer();
  if (record != nullptr && record->frame) return *record->frame;
  if (!shard.info().family().tokenizing->frames_texts) return {};
  return {shard.tokenizer->traits().frame_before, shard.tokenizer->traits().frame_after};
}

IdSpan without_frame(IdSpan ids, const Manifest::Frame& frame) {
  const std::size_t added = frame.before.size() + frame.after.size();
  const bool framed = ids.size() >= added &&
                      std::ranges::equal(ids.first(frame.before.size()), frame.before) &&
                      std::ranges::equal(ids.last(frame.after.size()), frame.after);
  return framed ? ids.subspan(frame.before.size(), ids.size() - added) : ids;
}

/// Notices a damaged entry of a document index that has no digest. Such an entry may still ascend, and then
/// shows only where a delimiter ends an inner sequence.
class DelimiterWatch {
 public:
  DelimiterWatch(Job& job, const StoredDataset& shard, const Manifest::Frame& frame)
      : job_(job), shard_(shard), watching_(shard.info().record() == nullptr && frame.after.empty()) {}

  void see(IdSpan sequence, bool ends_document, std::uint64_t document) {
    const bool delimited = !sequence.empty() && sequence.back() == shard_.reader.delimiter();
    if (!watching_ || ends_document || !delimited) return;
    watching_ = false;
    job_.warn(
        {fmt::format("document {} goes on after a delimiter; the document index may be damaged", document),
         shard_.reader.index_path()});
  }

 private:
  Job& job_;
  const StoredDataset& shard_;
  bool watching_;
};

}  // namespace

bool marks_trained_tokens(const DecodeOptions& options, const StoredDataset& shard) {
  return shard.info().has(Column::mask) && !options.no_marks && !options.ids;
}

void DocumentPrinter::print(const StoredDataset& shard, std::uint64_t begin, std::uint64_t end) {
  tokenizer_ = shard.tokenizer;
  if (shard.reader.lists_documents()) return print_listed(shard, begin, end);
  print_delimited(shard, begin, end);
}

void DocumentPrinter::finish() {
  print_open_document();
  if (!lines_.empty()) write_(lines_);
}

void DocumentPrinter::print_listed(const StoredDataset& shard, std::uint64_t begin, std::uint64_t end) {
  const DatasetReader& reader = shard.reader;
  const Manifest::Frame frame = frame_of(shard);
  DelimiterWatch watch(job_, shard, frame);
  SentenceCursor cursor(reader, reader.read_document_bounds(begin, 0)[0]);
  const auto print_document = [&](std::uint64_t document, std::uint64_t sequences) {
    if (sequences == 0) return end_line(R"({"text": ""})");  // Megatron stores an empty text so
    lines_ += sequences == 1 ? R"({"text": )" : R"({"text": [)";
    for (std::uint64_t i = 0; i < sequences; ++i) {
      const bool ends_document = i + 1 == sequences;
      const Ids ids = next_sequence(cursor, shard);
      watch.see(ids, ends_document, document);
      if (marks_trained_tokens(options_, shard)) {
        append_marked_text(ids, cursor.column(Column::mask));
      } else {
        append_text(without_frame(ends_document ? without_delimiter(ids, reader) : ids, frame));
      }
      if (!ends_document) lines_ += ", ";
    }
    end_line(sequences == 1 ? "}" : "]}");
  };

  const Slices slices{end - begin, 16384};
  for (std::size_t slice = 0; slice < slices.count(); ++slice) {
    const std::uint64_t first = begin + slices.begin(slice);
    const std::vector<std::uint64_t> bounds = reader.read_document_bounds(first, slices.size(slice));
    for (std::size_t i = 0; i < slices.size(slice); ++i) print_document(first + i, bounds[i + 1] - bounds[i]);
  }
}

void DocumentPrinter::print_delimited(const StoredDataset& shard, std::uint64_t begin, std::uint64_t end) {
  const Manifest::Frame frame = frame_of(shard);
  SentenceCursor cursor(shard.reader, begin);
  for (std::uint64_t document = begin; document < end; ++document) {
    const bool continues = document == 0 && shard.reader.begins_within_document();
    if (!continues) print_open_document();
    if (marks_trained_tokens(options_, shard)) {  // such a family is cut only between documents
      const Ids ids = next_sequence(cursor, shard);
      lines_ += R"({"text": )";
      append_marked_text(ids, cursor.column(Column::mask));
      end_line("}");
      continue;
    }
    if (!open_document_) open_document_.emplace();
    const Ids ids = without_frame(without_delimiter(next_sequence(cursor, shard), shard.reader), frame);
    open_document_->insert(open_document_->end(), ids.begin(), ids.end());
  }
}

void DocumentPrinter::print_open_document() {
  if (!open_document_) return;
  lines_ += R"({"text": )";
  append_text(*open_document_);
  end_line("}");
  open_document_.reset();
}

void DocumentPrinter::append_text(Ids ids) {
  text_.clear();
  tokenizer_->decode(ids, text_);
  lines_ += '"';
  append_decoded_text(text_, lines_);
  lines_ += '"';
}

// A piece is a special token, or a run of others with one mask value. Each is decoded after the one before
// it, since a decoder may drop the space that begins a text. It may also drop a special token, which is
// spelled.
void DocumentPrinter::append_marked_text(Ids ids, std::span<const std::uint8_t> mask) {
  lines_ += '"';
  std::string context;
  for (std::size_t previous = 0, begin = 0; begin < ids.size();) {
    const bool is_special = tokenizer_->is_special(ids[begin]);
    std::size_t end = begin + 1;
    while (!is_special && end < ids.size() && mask[end] == mask[begin] && !tokenizer_->is_special(ids[end]))
      ++end;
    text_.clear();
    tokenizer_->decode(ids.subspan(previous, end - previous), text_);
    const bool continues = text_.starts_with(context);
    text_.erase(0, context.size());
    context.clear();
    tokenizer_->decode(ids.subspan(begin, end - begin), context);
    if (!continues) text_ = context;
    if (is_special && text_.empty()) text_ = tokenizer_->token_of(ids[begin]);

    const bool is_trained = mask[begin] != 0;
    if (is_trained && (begin == 0 || mask[begin - 1] == 0)) lines_ += options_.trained_begin;
    append_masked_text(text_, lines_);
    if (is_trained && (end == ids.size() || mask[end] == 0)) lines_ += options_.trained_end;
    previous = std::exchange(begin, end);
  }
  lines_ += '"';
}

void DocumentPrinter::end_line(std::string_view closing) {
  throw_if_stopped(job_.stop());
  lines_ += closing;
  lines_ += '\n';
  if (lines_.size() >= 64 * kKiB) write_(std::exchange(lines_, {}));
}

}  // namespace lmprep
