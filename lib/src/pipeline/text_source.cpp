#include "pipeline/text_source.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "text/not_text.hpp"
#include "vocab/word_cache.hpp"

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
  Cuts cuts = *encoding.cuts;
  if (options.needs_whole_lines()) {
    cuts.after = options.text.line_ends == LineEnds::lf ? Cuts::After::line_feed : Cuts::After::line_end;
    return {cuts, kLongestWholeLine};
  }
  // A byte of UTF-8 can take four in another encoding.
  return {cuts, encoding.name.empty() ? kLongestWord : 4 * kLongestWord};
}

}  // namespace

TextSource open_text(const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes,
                     const std::stop_token& stop) {
  InputFile lenient = file;
  lenient.trust_suffix = file.trust_suffix && !options.exact_fairseq;
  OpenInput input = open_input(lenient, stop);
  const std::string_view head = input.stream.peek(kKiB).substr(0, kKiB);
  if (!options.exact_fairseq) refuse_non_text(head, file, stop);

  TextSource source;
  source.window_bytes = input.stream.source().window_bytes();
  try {
    source.encoding = detect_encoding(head, options.text.encoding, options.exact_fairseq);
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, file.name);
  }
  const std::size_t mark = source.encoding.mark_bytes;
  input.stream.consume(mark);
  if (!source.encoding.cuts) {
    input = {
        BufferedStream(std::make_unique<TranscodedStream>(std::move(input.stream), source.encoding.name)),
        {}};
    source.encoding = {.converted_from = source.encoding.name};
  }
  const CutRule rule = cut_rule(source.encoding, options);
  source.chunks = input.range
                      ? read_chunks(input.range->part(mark, input.range->size() - mark), rule, chunk_bytes)
                      : read_chunks(std::move(input.stream), rule, chunk_bytes);
  return source;
}

}  // namespace lmprep
