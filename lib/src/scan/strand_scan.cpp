#include "scan/strand_scan.hpp"

#include <algorithm>
#include <atomic>

#include "dataset/format.hpp"
#include "io/packed/unpacker.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

/// About what a byte of a chunk takes in all the buffers on its way to ids.
constexpr std::uint64_t kMemoryPerChunkByte = 16;

/// A chunk on its way through the stages.
struct alignas(64) Item {
  SourceChunk chunk;
  /// A long chunk is encoded under a lease, and leaves no buffers of its size behind.
  bool is_long = false;
  MemoryGate::Lease lease;
  Repairs repairs;
  std::size_t bytes_read = 0;
  bool got_line_feed = false;  ///< Its file's last line had none.
  Clock::duration claim_time{};
  Clock::duration encode_time{};
  EncodedChunk encoded;
  std::uint64_t blank_lines = 0;  ///< Without its first, which may have begun earlier.
  std::optional<std::uint64_t> first_odd_space;
  /// Kept for the ordered stage, which knows the line and meets the first error first.
  std::optional<Error> failure;
  std::vector<ChunkPlace> places;
};

/// The line of the first separator that is one for Python but not for C, such as a no-break space.
std::optional<std::uint64_t> find_odd_space(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool may_be_odd = byte >= 0xC2 || (byte >= 0x1C && byte < ' ');
    if (may_be_odd && separator_at_start(text.substr(at)) != 0) return line_at(text, at);
  }
  return std::nullopt;
}

std::uint64_t count_later_blank_lines(const Buffer<std::uint32_t>& line_ends) {
  std::uint64_t blank = 0;
  for (std::size_t i = 1; i < line_ends.size(); ++i) blank += line_ends[i] == line_ends[i - 1] ? 1 : 0;
  return blank;
}

class StrandScan {
 public:
  StrandScan(ScanContext& context, std::size_t number, const Strand& strand)
      : context_(context),
        files_(context.request.source.input().files),
        options_(context.request.source.options()),
        sinks_(context.request.sinks),
        number_(number),
        strand_(strand),
        reader_(context.request.source, context.input.files, strand,
                std::bind_front(&Job::warn_once, &context.job), context.failure.stop()),
        summary_{std::vector<Amount>(sinks_.size())},
        open_ids_(sinks_.size()) {}

  StrandSummary run(std::size_t seats) {
    std::vector<Item> items(seats);
    has_spare_workers_ = seats > kSeatsPerWorker;
    // A failure is noted where it happens: the pipeline itself would first wait for a reader of a pipe.
    const auto stage = [&]<class Result>(Result (StrandScan::*step)(Item&)) {
      return [&, step](std::size_t seat) {
        try {
          return (this->*step)(items[seat]);
        } catch (...) {
          context_.failure.note(number_);
          items[seat].lease.reset();
          throw;
        }
      };
    };
    context_.job.workers().run({
        .seats = seats,
        .claim = stage(&StrandScan::claim),
        .work = stage(&StrandScan::encode),
        .order = stage(&StrandScan::place),
        .finish = stage(&StrandScan::deliver),
        .is_longest = number_ == context_.longest_strand,
    });
    summary_.claim_time += Clock::duration(read_ahead_ticks_);
    return std::move(summary_);
  }

 private:
  bool claim(Item& item) {
    if (context_.failure.has_failed()) extra_bytes_ += context_.job.budget().chunk_bytes;
    const auto start = Clock::now();
    if (!context_.failure.may_go_on(number_, extra_bytes_) || !reader_.claim(item.chunk)) return false;
    item.claim_time = Clock::now() - start;
    admit_if_long(item);  // a stream's chunk is here already, and waiting now holds back the next ones
    return true;
  }

  void admit_if_long(Item& item) const {
    const Budget& budget = context_.job.budget();
    const std::size_t bytes = item.chunk.bytes();
    const std::uint64_t memory = kMemoryPerChunkByte * bytes;
    const bool fits_own_share = memory <= budget.record_bytes / static_cast<std::size_t>(budget.workers);
    if (item.is_long || fits_own_share || bytes <= kMiB) return;
    item.lease = context_.long_chunks.admit(memory, context_.failure.stop());
    item.is_long = true;
  }

  void encode(Item& item) {
    const auto start = Clock::now();
    reader_.load(item.chunk);
    admit_if_long(item);
    ScanContext::Tools& tools = context_.tools.local();
    try {
      clean(item, tools.cleaner);
      encode_clean(item, *tools.encoder);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::stopped) throw;
      item.failure = error;
    }
    if (!has_spare_workers_ || !item.chunk.opened->read_ahead) item.chunk.opened.reset();
    item.chunk.rows.reset();
    item.encode_time = Clock::now() - start;
    if (!item.is_long) return;
    tools.encoder->finish();
    context_.tools.drop_local();
    item.lease.reset();
  }

  void clean(Item& item, Cleaner& cleaner) const {
    SourceChunk& chunk = item.chunk;
    item.repairs = {};
    item.got_line_feed = false;
    item.bytes_read = chunk.bytes();
    if (chunk.rows) return;  // whoever reads the rows checks their texts
    if (chunk.overlong) throw overlong_error(chunk);
    cleaner.clean(chunk.buffer, chunk.begin, chunk.opened->encoding, item.repairs);
    item.bytes_read = chunk.text().size();
    if (options_.unit.kind != Unit::Kind::file) return end_last_line(item);
    if (item.repairs.dropped_lines.empty()) return;
    // A document with lines missing would pass for a sound one.
    chunk.buffer.resize(chunk.begin);
    item.repairs = {.count = 1, .first_line = item.repairs.first_line};
  }

  /// Each file ends a line. The LF after the last file is no part of the text.
  void end_last_line(Item& item) const {
    const std::string_view text = item.chunk.text();
    if (!item.chunk.ends_file || text.empty() || text.ends_with('\n')) return;
    item.chunk.buffer.push_back('\n');
    item.got_line_feed = true;
    if (item.chunk.file + 1 < files_.size()) ++item.bytes_read;
  }

  void encode_clean(Item& item, ChunkEncoder& encoder) const {
    EncodedChunk& encoded = item.encoded;
    encoded.outputs.resize(sinks_.size());
    for (IdChunk& output : encoded.outputs) output.clear();
    encoded.lines = {};
    encoded.text_bytes = item.bytes_read;
    encoder.encode(item.chunk, encoded);
    item.repairs.add_later(encoded.lines.skipped);
    item.repairs.add_later(encoded.lines.replaced);
    if (options_.lines_are_paired) item.blank_lines = count_later_blank_lines(encoded.outputs[0].line_ends);
    if (options_.words_are_aligned) item.first_odd_space = find_odd_space(item.chunk.text());
  }

  Error overlong_error(const SourceChunk& chunk) const {
    std::uint64_t line = 1;
    if (options_.unit.kind != Unit::Kind::file) {
      std::string_view start = chunk.text().substr(0, 2 * context_.job.budget().chunk_bytes + 8);
      Buffer<char> converted;
      if (const std::string& encoding = chunk.opened->encoding.name; !encoding.empty()) {
        Transcoder(encoding).convert(start, true, converted);
        start = bytes_of(converted);
      }
      line = line_at(start, start.size());  // the long run begins in there
    }
    return {ErrorKind::data, options_.unit.too_long, "", line};
  }

  void place(Item& item) {
    if (item.chunk.file != file_) lines_read_ = 0;
    file_ = item.chunk.file;
    throw_failures(item);
    note_sightings(item);
    item.places.clear();
    for (std::size_t output = 0; output < sinks_.size(); ++output)
      item.places.push_back(append_to_output(output, item.encoded));
    summary_.repairs += item.repairs.count;
    summary_.bytes_read += item.bytes_read;
    summary_.claim_time += item.claim_time;
    summary_.encode_time += item.encode_time;
    context_.lines[file_] += item.encoded.lines.count;
    lines_read_ += item.encoded.lines.count + item.repairs.dropped_lines.size();
    context_.job.advance(item.chunk.stored_bytes);
  }

  /// For a line of the cleaned chunk, from 1.
  Spot spot_of(const Item& item, std::uint64_t line) const {
    return {file_, lines_read_ + item.repairs.original_line(line)};
  }

  [[noreturn]] void fail(ErrorKind kind, std::string cause, std::uint64_t line) const {
    const Message at =
        locate(strand_.narrowed(files_[file_]), options_, line, std::move(cause), context_.job.stop());
    throw Error(kind, at.text, at.path, at.line);
  }

  void throw_failures(const Item& item) const {
    if (item.failure) {
      const Message& message = item.failure->message();
      fail(item.failure->kind(), message.text, spot_of(item, message.line).line);
    }
    if (!item.repairs.dropped_lines.empty() && options_.lines_are_paired) {
      fail(
          ErrorKind::data,
          "invalid text, and --errors skip would shift the pairs by dropping this line; use --errors replace",
          lines_read_ + item.repairs.first_line);
    }
  }

  void note_sightings(const Item& item) {
    const std::optional<std::size_t>& lone_cr = item.encoded.lines.first_lone_cr;
    if (lone_cr && !summary_.first_lone_cr) summary_.first_lone_cr = spot_of(item, *lone_cr + 1);
    if (item.first_odd_space && !summary_.first_odd_space)
      summary_.first_odd_space = spot_of(item, *item.first_odd_space);
    if (item.repairs.count != 0 && !summary_.first_repair)
      summary_.first_repair = Spot{file_, lines_read_ + item.repairs.first_line};
    if (!options_.lines_are_paired) return;
    LineEndings endings = item.encoded.lines.endings;
    endings.line_feeds = item.encoded.lines.count - endings.lone_crs - (item.got_line_feed ? 1 : 0);
    summary_.endings.append(endings, summary_.outputs[0].lines);
    const Buffer<std::uint32_t>& line_ends = item.encoded.outputs[0].line_ends;
    const bool first_is_blank = !line_ends.empty() && open_ids_[0] + line_ends[0] == 0;
    summary_.blank_lines += item.blank_lines + (first_is_blank ? 1 : 0);
  }

  ChunkPlace append_to_output(std::size_t output, const EncodedChunk& encoded) {
    const IdChunk& chunk = encoded.outputs[output];
    std::uint64_t& open_ids = open_ids_[output];
    const bool ends_line = !chunk.line_ends.empty();
    const std::uint64_t first_line_ids = open_ids + (ends_line ? chunk.line_ends[0] : chunk.ids.size());
    // Only a line that spans chunks can be this long. One more token is its </s>.
    if (first_line_ids >= kLongestSentence) {
      fail(
          ErrorKind::data,
          "the sentence has more than the 2,147,483,647 tokens that an index can record; break it into lines",
          lines_read_ + 1);
    }
    Amount& size = summary_.outputs[output];
    const ChunkPlace place{number_, size, static_cast<std::uint32_t>(open_ids)};
    size += {encoded.text_bytes, chunk.ids.size(), chunk.line_ends.size(), chunk.document_ends.size()};
    open_ids = ends_line ? chunk.ids.size() - chunk.line_ends.back() : first_line_ids;
    return place;
  }

  void deliver(Item& item) {
    const std::shared_ptr<const TextFile> opened = std::move(item.chunk.opened);
    const std::string_view text = item.chunk.text();
    for (std::size_t output = 0; output < sinks_.size() && item.bytes_read != 0; ++output) {
      for (Sink* sink : sinks_[output])
        sink->add(item.places[output], text.substr(0, item.encoded.text_bytes), item.encoded.outputs[output]);
    }
    if (item.is_long) item = {};
    if (opened) read_ahead(*opened);
  }

  /// In the last stage, where no later chunk waits for this one.
  void read_ahead(const TextFile& file) {
    const auto start = Clock::now();
    file.read_ahead();
    read_ahead_ticks_ += (Clock::now() - start).count();
  }

  ScanContext& context_;
  const std::vector<InputFile>& files_;
  const ReadOptions& options_;
  const std::vector<std::vector<Sink*>>& sinks_;
  std::size_t number_;
  const Strand& strand_;
  /// Whether more than one worker serves this strand.
  bool has_spare_workers_ = false;
  std::atomic<Clock::rep> read_ahead_ticks_ = 0;

  // Of the stage that claims.
  Source::Reader reader_;
  std::uint64_t extra_bytes_ = 0;

  // Of the stage that places.
  StrandSummary summary_;
  std::size_t file_ = 0;
  std::uint64_t lines_read_ = 0;  ///< Of `file_`, the dropped ones included.
  /// For each output, the ids of a sentence that has not ended yet.
  std::vector<std::uint64_t> open_ids_;
};

}  // namespace

ScanContext::ScanContext(Job& job, const ScanRequest& request)
    : job(job),
      request(request),
      input(read_archives_once(request.source.input(),
                               [&request] { return request.staging.create_temporary(); })),
      failure(job.stop()),
      long_chunks(job.budget().record_bytes),
      tools(job.workers(),
            [this] {
              const TextOptions& text = this->request.source.options().text;
              // NOLINTNEXTLINE(modernize-make-unique): an aggregate
              return std::unique_ptr<Tools>(
                  new Tools{Cleaner(text), this->request.make_encoder(failure.stop())});
            }),
      lines(request.source.input().files.size()) {}

StrandSummary scan_strand(ScanContext& context, std::size_t number, const Strand& strand, std::size_t seats) {
  const auto files = std::span(context.request.source.input().files).subspan(strand.begin);
  if (!files.empty() && files.front().can_reopen()) context.failure.enter(number);
  StrandSummary summary;
  try {
    summary = StrandScan(context, number, strand).run(seats);
  } catch (...) {
    context.failure.note(number);
  }
  context.failure.leave(number);
  return summary;
}

}  // namespace lmprep
