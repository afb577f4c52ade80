#include "source/text_file.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "io/compression/frames.hpp"
#include "source/csv/csv_text.hpp"
#include "source/documents.hpp"
#include "source/form_checks.hpp"
#include "source/formats/json_array.hpp"
#include "source/portion.hpp"
#include "source/tables/row_groups.hpp"
#include "source/tables/table_text.hpp"
#include "text/not_text.hpp"
#include "text/separators.hpp"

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

CutRule cut_rule(const Encoding& encoding, const Unit& unit, LineEnds line_ends) {
  // A byte of UTF-8 can take four in another encoding.
  const std::size_t longest = unit.longest * (encoding.name.empty() ? 1 : 4);
  if (unit.kind == Unit::Kind::file)
    return {[](std::string_view /*text*/, std::size_t /*from*/) { return std::string_view::npos; }, longest};
  Cuts cuts = *encoding.cuts;
  if (unit.kind == Unit::Kind::word) return {cuts, longest};
  cuts.after = line_ends == LineEnds::lf ? Cuts::After::line_feed : Cuts::After::line_end;
  return {cuts, unit.longest};
}

/// A file's bytes after its byte-order mark, unless it is a table.
struct RawText {
  OpenInput input;
  Encoding encoding = {};
  std::optional<TableContainer> container = {};
  InputFormat format = InputFormat::lines;
  bool is_array = false;

  bool is_cut_in_order() const { return is_array || has_cells(format); }
  bool is_divisible() const { return input.range && encoding.cuts && !is_cut_in_order(); }
  /// Whether an LF in its decoded frames can be known for one.
  bool may_have_frames() const {
    return input.compressed && encoding.cuts && encoding.cuts->unit_bytes == 1 && !is_cut_in_order();
  }

  /// The first KiB as UTF-8.
  std::string head() {
    const std::string_view bytes = input.stream.peek(1).substr(0, kKiB);
    if (encoding.name.empty()) return std::string(bytes);
    Buffer<char> converted;
    Transcoder(encoding.name).convert(bytes, false, converted);
    return std::string(bytes_of(converted));
  }

  TableFile take_table(const InputFile& file) { return {*container, std::move(input), file.name}; }

  void narrow(const Portion& portion, const InputFile& file, const std::stop_token& stop) {
    if (may_have_frames()) {
      input.stream = lines_in_frames(*input.compressed, portion, file.name, stop);
      if (portion.begin != 0) return;
      input.stream.peek(encoding.mark_bytes);
      return input.stream.consume(encoding.mark_bytes);
    }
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

bool is_named_as_table(const InputFile& file) {
  return file.name.ends_with(".parquet") || file.name.ends_with(".arrow") || file.name.ends_with(".feather");
}

/// Only its name can tell a table that was cut within its first bytes, or a server's error page, from a text.
void refuse_false_table(std::string_view head, const InputFile& file) {
  if (!is_named_as_table(file)) return;
  for (const std::string_view magic : {"PAR1", "ARROW1", "\xFF\xFF\xFF\xFF"}) {
    if (head.size() < 8 && magic.starts_with(head.substr(0, magic.size())))
      throw Error(ErrorKind::data, "the file is empty or truncated; fetch it again", file.name);
  }
  throw Error(ErrorKind::data,
              "despite its name this is no Parquet or Arrow file; fetch it again, or rename it if it is text",
              file.name);
}

RawText open_raw_text(const InputFile& file, const ReadOptions& options, const std::stop_token& stop) {
  InputFile lenient = file;
  lenient.trust_suffix = file.trust_suffix && !options.exact_fairseq;
  RawText raw{open_input(lenient, stop)};
  const std::string_view head = raw.input.stream.peek(kKiB).substr(0, kKiB);
  raw.container = table_container(head);
  if (raw.container) return raw;
  if (!options.exact_fairseq) {
    refuse_non_text(head, file, stop);
    refuse_false_table(head, file);
  }
  try {
    raw.encoding = detect_encoding(head, options.text.encoding, options.exact_fairseq);
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, file.name);
  }
  const std::size_t mark = raw.encoding.mark_bytes;
  raw.input.stream.consume(mark);
  if (raw.input.range) raw.input.range = raw.input.range->part(mark, raw.input.range->size() - mark);
  raw.format = options.format.of(file.name);
  raw.is_array = raw.format == InputFormat::json && trim_start(raw.head()).starts_with('[');
  return raw;
}

Unit unit_of(const RawText& raw, const ReadOptions& options) {
  if (!is_json(raw.format)) return options.unit;
  return {Unit::Kind::line, options.longest_record,
          record_too_long(Unit::Kind::line, options.longest_record)};
}

TextFile open_lines(RawText raw, const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes) {
  if (!raw.encoding.cuts || raw.is_array || file.portion.selects_lines()) raw.make_utf8_stream();
  if (raw.is_array)
    raw.input.stream = json_array_as_lines(std::move(raw.input.stream), file.name, options.longest_record);
  if (file.portion.selects_lines())
    raw.input.stream = select_lines(std::move(raw.input.stream), file.portion, options.text.line_ends);
  const Unit unit = unit_of(raw, options);
  const CutRule rule = cut_rule(raw.encoding, unit, options.text.line_ends);
  return {.chunks = raw.input.range ? read_chunks(*raw.input.range, rule, chunk_bytes)
                                    : read_chunks(std::move(raw.input.stream), rule, chunk_bytes),
          .encoding = raw.encoding,
          .plain = raw.input.range.has_value(),
          .is_json = is_json(raw.format),
          .unit = unit};
}

TextFile open_cells(RawText raw, const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes) {
  raw.make_utf8_stream();
  return open_csv_text(std::move(raw.input.stream), raw.encoding, file, options, chunk_bytes);
}

/// An array is read again up to the record, which spares the scan from keeping every record's line.
Message locate_in_whole(const InputFile& file, const ReadOptions& options, std::uint64_t line,
                        std::string text, const std::stop_token& stop) {
  if (options.format.of(file.name) != InputFormat::json || !file.can_reopen() || line == 0)
    return {std::move(text), file.name, line};
  RawText raw = open_raw_text(file, options, stop);
  if (!raw.is_array) return {std::move(text), file.name, line};
  raw.make_utf8_stream();
  return {fmt::format("record {}: {}", line, text), file.name,
          line_of_array_record(std::move(raw.input.stream), line)};
}

FindStart starts_of_frames(const RawText& raw, const InputFile& file, const ReadOptions& options,
                           const std::stop_token& stop) {
  if (raw.container || options.unit.kind == Unit::Kind::file || !raw.may_have_frames()) return nullptr;
  const FileRange compressed = *raw.input.compressed;
  if (!has_frames(compressed, file.name, stop)) return nullptr;
  return [compressed, stop](std::uint64_t begin, std::uint64_t end) {
    return find_frame(compressed, begin, end, stop);
  };
}

}  // namespace

TextFile open_text(const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes,
                   const std::stop_token& stop, const TableFile* table) {
  if (table != nullptr) return open_table_text(*table, file, options, chunk_bytes);
  if (file.texts != nullptr) return open_given_text(file, options, chunk_bytes, stop);
  RawText raw = open_raw_text(file, options, stop);
  if (raw.container) return open_table_text(raw.take_table(file), file, options, chunk_bytes);
  std::string doubt = check_form(raw.head(), file.name, options);
  const std::uint64_t window_bytes = raw.input.stream.source().window_bytes();
  const bool is_cut_in_order = raw.is_cut_in_order();
  if (file.portion.divides()) raw.narrow(file.portion, file, stop);
  const auto open = has_cells(raw.format) ? open_cells : open_lines;
  TextFile text = open(std::move(raw), file, options, chunk_bytes);
  text.window_bytes = window_bytes;
  text.is_cut_in_order = is_cut_in_order;
  if (!doubt.empty()) text.doubt = std::move(doubt);
  return text;
}

bool has_records(const InputFile& file, const FormatChoice& format, const std::stop_token& stop) {
  if (has_records(format.of(file.name))) return true;
  return file.can_reopen() && table_container(open_input(file, stop).stream.peek(kKiB).substr(0, kKiB));
}

FilePieces find_pieces(const InputFile& file, const ReadOptions& options, std::uint64_t piece_bytes,
                       const ParallelFor& parallel_for, const std::stop_token& stop) {
  const Slices slices{file.stored_size(), piece_bytes};
  if (slices.count() < 2 || !file.is_read_in_place() || file.portion.selects_lines()) return {};
  RawText raw = open_raw_text(file, options, stop);
  const auto table = raw.container == TableContainer::parquet
                         ? std::make_shared<const TableFile>(raw.take_table(file))
                         : nullptr;
  const FindStart find_start = table ? std::bind_front(&RowGroups::find, RowGroups(*table))
                                     : starts_of_frames(raw, file, options, stop);
  if (!find_start) return {};
  const std::uint64_t begin = file.portion.begin;
  std::vector<std::optional<std::uint64_t>> starts(slices.count());
  parallel_for(slices.count(), [&](std::size_t slice) {
    starts[slice] = find_start(begin + slices.begin(slice), begin + slices.end(slice));
  });
  std::erase(starts, std::nullopt);
  if (starts.size() < 2) return {};

  std::vector<Portion> pieces(starts.size());
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    pieces[i].begin = i == 0 ? begin : *starts[i];
    pieces[i].end = i + 1 == pieces.size() ? begin + slices.total : *starts[i + 1];
  }
  return {std::move(pieces), table};
}

FindStart starts_of_shards(const InputFile& file, const ReadOptions& options, const std::stop_token& stop) {
  if (!file.is_read_in_place()) return nullptr;
  RawText raw = open_raw_text(file, options, stop);
  // Whoever reads such a portion moves its bounds on to a line or a row group.
  const bool may_start_anywhere = raw.container ? raw.take_table(file).group_rows().size() > 1
                                                : options.unit.kind != Unit::Kind::file && raw.is_divisible();
  if (may_start_anywhere) return [](std::uint64_t begin, std::uint64_t /*end*/) { return begin; };
  return starts_of_frames(raw, file, options, stop);
}

Message locate(const InputFile& file, const ReadOptions& options, std::uint64_t line, std::string text,
               const std::stop_token& stop) {
  const Portion& portion = file.portion;
  line += portion.skipped_lines;
  if (portion.begin == 0) return locate_in_whole(file, options, line, std::move(text), stop);
  RawText before = open_raw_text(file, options, stop);
  if (before.container)
    return {std::move(text), file.name, line + RowGroups(before.take_table(file)).rows_before(portion.begin)};
  const std::size_t mark = before.encoding.mark_bytes;
  before.narrow({0, portion.begin}, file, stop);
  // Counting the lines of a terabyte would take longer than the shard's own work.
  const std::uint64_t offset = before.input.range ? mark + before.input.range->size() : portion.begin;
  if (offset > (before.input.range ? kGiB : kGiB / 4))
    return {fmt::format("in line {} after byte {}: {}", line, offset, text), file.name};
  before.make_utf8_stream();
  return {std::move(text), file.name,
          line + count_lines(std::move(before.input.stream), options.text.line_ends)};
}

}  // namespace lmprep
