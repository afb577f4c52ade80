#include "source/portion.hpp"

#include "base/stop.hpp"

namespace lmprep {
namespace {

/// The first line start at or after `from`, or the end of `text`.
std::uint64_t next_line_start(const FileRange& text, Cuts cuts, std::uint64_t from,
                              const std::stop_token& stop) {
  constexpr std::size_t kBlock = 64 * kKiB;
  if (from == 0) return 0;
  cuts.after = Cuts::After::line_feed;
  const std::size_t unit = cuts.unit_bytes;
  Buffer<char> block;
  // A cut shows only between two units, so the blocks overlap by one.
  for (std::uint64_t at = (divide_up(from, unit) - 1) * unit; at < text.size(); at += kBlock - unit) {
    throw_if_stopped(stop);
    block.resize(std::min<std::uint64_t>(kBlock, text.size() - at));
    text.read_at(at, block);
    if (const std::size_t cut = cuts(bytes_of(block), 0); cut != std::string_view::npos) return at + cut;
  }
  return text.size();
}

/// The next bytes of a stream, but no more than `most_bytes` and `most_lines` complete lines.
struct LineRun {
  std::string_view bytes;
  std::uint64_t lines = 0;
};

LineRun peek_lines(BufferedStream& text, LineEnds ends, std::uint64_t most_lines, std::size_t most_bytes) {
  // One byte more, to tell a lone CR from half of a CRLF.
  const std::string_view ahead = text.peek(most_bytes + 1);
  LineRun run;
  std::size_t size = 0;
  for (; size < std::min(ahead.size(), most_bytes) && run.lines < most_lines; ++size) {
    const bool lone_cr =
        ahead[size] == '\r' && ends == LineEnds::any && !ahead.substr(size).starts_with("\r\n");
    if (ahead[size] == '\n' || lone_cr) ++run.lines;
  }
  run.bytes = ahead.substr(0, size);
  return run;
}

/// Returns the number of lines skipped.
std::uint64_t skip_lines(BufferedStream& text, LineEnds ends, std::uint64_t most) {
  for (std::uint64_t skipped = 0;;) {
    const LineRun run = peek_lines(text, ends, most - skipped, 64 * kKiB);
    if (run.bytes.empty()) return skipped;
    text.consume(run.bytes.size());
    skipped += run.lines;
  }
}

class SelectedLines : public ByteStream {
 public:
  SelectedLines(BufferedStream text, std::uint64_t lines, LineEnds ends)
      : text_(std::move(text)), lines_left_(lines), ends_(ends) {}

  std::size_t read_some(std::span<char> out) override {
    const LineRun run = peek_lines(text_, ends_, lines_left_, out.size());
    lines_left_ -= run.lines;
    text_.consume(run.bytes.copy(out.data(), out.size()));
    return run.bytes.size();
  }
  std::uint64_t stored_bytes_read() const override { return text_.source().stored_bytes_read(); }

 private:
  BufferedStream text_;
  std::uint64_t lines_left_;
  LineEnds ends_;
};

}  // namespace

FileRange lines_in(const FileRange& text, const Encoding& encoding, const Portion& portion,
                   const std::stop_token& stop) {
  const auto start_after = [&](std::uint64_t offset) {
    const std::uint64_t in_text = offset - std::min<std::uint64_t>(offset, encoding.mark_bytes);
    return in_text >= text.size() ? text.size() : next_line_start(text, *encoding.cuts, in_text, stop);
  };
  const std::uint64_t begin = start_after(portion.begin);
  return text.part(begin, start_after(portion.end) - begin);
}

BufferedStream select_lines(BufferedStream text, const Portion& portion, LineEnds ends) {
  skip_lines(text, ends, portion.skipped_lines);
  return BufferedStream(std::make_unique<SelectedLines>(std::move(text), portion.most_lines, ends));
}

std::uint64_t count_lines(BufferedStream text, LineEnds ends) { return skip_lines(text, ends, UINT64_MAX); }

}  // namespace lmprep
