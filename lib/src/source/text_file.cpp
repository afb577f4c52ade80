#include "source/text_file.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "source/portion.hpp"
#include "text/not_text.hpp"

namespace lmprep {
namespace {

/// For encodings with shift states, in which no piece can be converted without all before it.
class TranscodedStream : public ByteStream {
 public:
  TranscodedStream(BufferedStream source, const std::string& encoding)
      : source_(std::move(source)), transcoder_(encoding) {}

  std::size_t read_some(std::span<char> out) override {
    while (given_ == converted_.size() && !ended_) {
      const std::string_view block = source_.next_block();
      ended_ = block.empty();
      converted_.clear();
      given_ = 0;
      transcoder_.convert(block, ended_, converted_);
      source_.consume(block.size());
    }
    const std::size_t size = bytes_of(converted_).copy(out.data(), out.size(), given_);
    given_ += size;
    return size;
  }
  std::uint64_t stored_bytes_read() const override { return source_.source().stored_bytes_read(); }

 private:
  BufferedStream source_;
  Transcoder transcoder_;
  Buffer<char> converted_;
  std::size_t given_ = 0;
  bool ended_ = false;
};

void refuse_non_text(std::string_view head, const InputFile& file, const std::stop_token& stop) {
  if (const auto what = describe_non_text(head, file.name)) throw Error(ErrorKind::data, *what, file.name);
  if (!is_archive(head)) return;
  if (!file.can_reopen() || file.member != nullptr) {
    throw Error(ErrorKind::data,
                "this is an archive, whose members can be read only if it is a file of its own", file.name);
  }
  const Archive archive(file.path, stop);
  std::vector<std::string> names;
  for (const Archive::Member& member : archive.members()) names.push_back(member.name);
  throw Error(ErrorKind::data,
              fmt::format("this is an archive; name a member as {}/MEMBER (it holds {})", file.name,
                          names.empty() ? "none" : list_some(names, 5)),
              file.name);
}

CutRule cut_rule(const Encoding& encoding, const ReadOptions& options) {
  // A byte of UTF-8 can take four in another encoding.
  const std::size_t longest = options.unit.longest * (encoding.name.empty() ? 1 : 4);
  if (options.unit.kind == Unit::Kind::file)
    return {[](std::string_view /*text*/, std::size_t /*from*/) { return std::string_view::npos; }, longest};
  Cuts cuts = *encoding.cuts;
  if (options.unit.kind == Unit::Kind::word) return {cuts, longest};
  cuts.after = options.text.line_ends == LineEnds::lf ? Cuts::After::line_feed : Cuts::After::line_end;
  return {cuts, options.unit.longest};
}

/// A file's bytes after its byte-order mark.
struct RawText {
  OpenInput input;
  Encoding encoding;

  bool is_divisible() const { return input.range && encoding.cuts; }

  void narrow(const Portion& portion, const InputFile& file, const std::stop_token& stop) {
    if (!is_divisible()) throw Error(ErrorKind::data, "the file has changed since it was divided", file.name);
    const FileRange range = lines_in(*input.range, encoding, portion, stop);
    input = {stream_range(range, stop), range};
  }

  void make_utf8_stream() {
    input.range.reset();
    if (encoding.name.empty()) return;
    input.stream = BufferedStream(std::make_unique<TranscodedStream>(std::move(input.stream), encoding.name));
    encoding = {.converted_from = encoding.name};
  }
};

RawText open_raw_text(const InputFile& file, const ReadOptions& options, const std::stop_token& stop) {
  InputFile lenient = file;
  lenient.trust_suffix = file.trust_suffix && !options.exact_fairseq;
  RawText raw{open_input(lenient, stop)};
  const std::string_view head = raw.input.stream.peek(kKiB).substr(0, kKiB);
  if (!options.exact_fairseq) refuse_non_text(head, file, stop);
  try {
    raw.encoding = detect_encoding(head, options.text.encoding, options.exact_fairseq);
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, file.name);
  }
  const std::size_t mark = raw.encoding.mark_bytes;
  raw.input.stream.consume(mark);
  if (raw.input.range) raw.input.range = raw.input.range->part(mark, raw.input.range->size() - mark);
  return raw;
}

}  // namespace

TextFile open_text(const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes,
                   const std::stop_token& stop) {
  RawText raw = open_raw_text(file, options, stop);
  const std::uint64_t window_bytes = raw.input.stream.source().window_bytes();
  if (file.portion.divides()) raw.narrow(file.portion, file, stop);
  if (!raw.encoding.cuts || file.portion.selects_lines()) raw.make_utf8_stream();
  if (file.portion.selects_lines())
    raw.input.stream = select_lines(std::move(raw.input.stream), file.portion, options.text.line_ends);
  const CutRule rule = cut_rule(raw.encoding, options);
  return {raw.input.range ? read_chunks(*raw.input.range, rule, chunk_bytes)
                          : read_chunks(std::move(raw.input.stream), rule, chunk_bytes),
          raw.encoding, window_bytes, raw.input.range.has_value()};
}

bool is_divisible(const InputFile& file, const ReadOptions& options, const std::stop_token& stop) {
  if (options.unit.kind == Unit::Kind::file) return false;
  const bool in_place = file.member == nullptr || file.member->offset;
  return file.can_reopen() && in_place && open_raw_text(file, options, stop).is_divisible();
}

Message locate(const InputFile& file, const ReadOptions& options, std::uint64_t line, std::string text,
               const std::stop_token& stop) {
  const Portion& portion = file.portion;
  line += portion.skipped_lines;
  if (portion.begin == 0) return {std::move(text), file.name, line};
  RawText before = open_raw_text(file, options, stop);
  const std::size_t mark = before.encoding.mark_bytes;
  before.narrow({0, portion.begin}, file, stop);
  // Counting the lines of a terabyte would take longer than the shard's own work.
  if (const std::uint64_t offset = mark + before.input.range->size(); offset > kGiB)
    return {fmt::format("in line {} after byte {}: {}", line, offset, text), file.name};
  before.make_utf8_stream();
  return {std::move(text), file.name,
          line + count_lines(std::move(before.input.stream), options.text.line_ends)};
}

}  // namespace lmprep
