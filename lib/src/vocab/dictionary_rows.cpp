#include "vocab/dictionary_rows.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "text/not_text.hpp"
#include "text/separators.hpp"
#include "vocab/word_cache.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kDictionaryBlock = 64 * kKiB;

void check_dictionary_size(std::uint64_t bytes, const std::string& path) {
  if (bytes > 16 * kGiB)
    throw Error(ErrorKind::data, "a dictionary may hold at most 16 GiB; is this the corpus?", path);
}

Encoding dictionary_encoding(std::string_view head, const std::string& path, bool as_fairseq) {
  const auto refuse = [&](std::string cause) { return Error(ErrorKind::data, std::move(cause), path); };
  if (const auto what = describe_non_text(head, path)) throw refuse(*what);
  if (is_archive(head)) throw refuse("this is an archive; name its member as ARCHIVE/MEMBER");
  try {
    return detect_encoding(head, "", as_fairseq);
  } catch (const Error&) {
    throw refuse(
        "this looks like UTF-16 without a byte-order mark, and --encoding is for texts only; save the "
        "dictionary as UTF-8");
  }
}

}  // namespace

DictionaryRows::DictionaryRows(const InputFile& file, bool as_fairseq, std::stop_token stop)
    : path_(file.name), stop_(std::move(stop)), stream_(open_input(file, stop_).stream) {
  const Encoding encoding = dictionary_encoding(stream_->peek(kKiB), path_, as_fairseq);
  check_dictionary_size(file.stored_size(), path_);
  stream_->consume(encoding.mark_bytes);
  if (!encoding.name.empty()) transcoder_.emplace(encoding.name);
  read_more();
  head_ = rest_;
}

DictionaryRows::DictionaryRows(std::string_view text, std::string path, std::stop_token stop)
    : path_(std::move(path)), stop_(std::move(stop)), rest_(text), head_(text.substr(0, kDictionaryBlock)) {}

// A long row doubles what is at hand each time, so that searching it again and again stays linear.
void DictionaryRows::read_more() {
  if (!rest_.empty()) std::memmove(buffer_.data(), rest_.data(), rest_.size());
  buffer_.resize(rest_.size());
  const std::string_view block = stream_->peek(std::max(kDictionaryBlock, rest_.size()));
  if (transcoder_) {
    transcoder_->convert(block, block.empty(), buffer_);
  } else {
    buffer_.append(block);
  }
  rest_ = bytes_of(buffer_);
  bytes_read_ += block.size();
  check_dictionary_size(bytes_read_, path_);
  stream_->consume(block.size());
  if (block.empty()) stream_.reset();
}

std::optional<DictionaryRows::Row> DictionaryRows::next() {
  throw_if_stopped(stop_);
  for (;; read_more()) {
    std::string_view after = rest_;
    const std::string_view text = take_line(after);
    if (text.size() > kLongestWord + kKiB)
      throw Error(ErrorKind::data, "the row is longer than the limit of 16 MiB", path_, line_ + 1);
    if (after.empty() && stream_) continue;  // the row may go on, if only with the LF of a CRLF
    if (rest_.empty()) return std::nullopt;
    const Row row{text, rest_.substr(text.size(), rest_.size() - after.size() - text.size())};
    rest_ = after;
    ++line_;
    return row;
  }
}

}  // namespace lmprep
