#include "vocab/dictionary_text.hpp"

#include <utility>

#include "base/stop.hpp"
#include "io/arrow/table_file.hpp"
#include "text/encoding.hpp"
#include "text/not_text.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kDictionaryChunk = 64 * kKiB;
constexpr std::size_t kDictionaryHead = 8 * kKiB;

void check_dictionary_size(std::uint64_t bytes, const std::string& path) {
  if (bytes > 16 * kGiB)
    throw Error(ErrorKind::data, "a dictionary may hold at most 16 GiB; is this the corpus?", path);
}

Encoding dictionary_encoding(std::string_view head, const std::string& path, bool as_fairseq) {
  const auto refuse = [&](std::string cause) { return Error(ErrorKind::data, std::move(cause), path); };
  if (const auto what = describe_non_text(head, path)) throw refuse(*what);
  if (table_container(head)) throw refuse("this is a Parquet or Arrow file; a dictionary is text");
  if (is_archive(head)) throw refuse("this is an archive; name its member as ARCHIVE/MEMBER");
  try {
    return detect_encoding(head, "", as_fairseq);
  } catch (const Error&) {
    throw refuse(
        "this looks like UTF-16 without a byte-order mark, and --encoding is for texts only; save the "
        "dictionary as UTF-8");
  }
}

CutRule cuts_between_rows(const Encoding& encoding) {
  Cuts cuts = *encoding.cuts;
  cuts.after = Cuts::After::line_end;
  return {cuts, kLongestRow * cuts.unit_bytes};
}

Buffer<char> as_utf8(std::string_view bytes, const std::string& encoding) {
  Buffer<char> converted(0);
  Transcoder(encoding).convert(bytes, true, converted);
  return converted;
}

}  // namespace

DictionaryText::DictionaryText(const InputFile& file, bool as_fairseq, std::stop_token stop)
    : path_(file.name), stop_(std::move(stop)) {
  OpenInput input = open_input(file, stop_);
  const Encoding encoding = dictionary_encoding(input.stream.peek(kKiB).substr(0, kKiB), path_, as_fairseq);
  check_dictionary_size(file.stored_size(), path_);
  encoding_ = encoding.name;
  input.stream.consume(encoding.mark_bytes);
  head_ = input.stream.peek(kDictionaryHead);
  if (!encoding_.empty()) head_ = bytes_of(as_utf8(head_, encoding_));
  if (input.range) {
    const FileRange text = input.range->part(encoding.mark_bytes, input.range->size() - encoding.mark_bytes);
    chunks_ = read_chunks(text, cuts_between_rows(encoding), kDictionaryChunk);
  } else {
    chunks_ = read_chunks(std::move(input.stream), cuts_between_rows(encoding), kDictionaryChunk);
  }
}

DictionaryText::DictionaryText(std::string_view text, std::string path, std::stop_token stop)
    : path_(std::move(path)),
      stop_(std::move(stop)),
      head_(text.substr(0, kDictionaryHead)),
      chunks_(read_chunks(stream_memory(text), cuts_between_rows({}), kDictionaryChunk)) {}

bool DictionaryText::claim(TextChunk& chunk) {
  throw_if_stopped(stop_);
  chunk.buffer.clear();
  if (!chunks_->claim(chunk)) return false;
  streamed_bytes_ += chunk.buffer.size();
  check_dictionary_size(streamed_bytes_, path_);
  return true;
}

void DictionaryText::load(TextChunk& chunk) const {
  chunks_->load(chunk);
  if (encoding_.empty()) return;
  chunk.buffer = as_utf8(chunk.text(), encoding_);
  chunk.begin = 0;
}

std::optional<DictionaryRows::Row> DictionaryRows::next() {
  while (rest_.empty()) {
    if (!text_.claim(chunk_)) return std::nullopt;
    text_.load(chunk_);
    rest_ = chunk_.text();
  }
  const std::string_view text = take_line(rest_);
  ++line_;
  if (text.size() > kLongestRow) throw Error(ErrorKind::data, std::string(kRowTooLong), path(), line_);
  return Row{text, {text.data() + text.size(), rest_.data()}};
}

}  // namespace lmprep
