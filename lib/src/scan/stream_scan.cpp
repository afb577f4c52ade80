#include "scan/stream_scan.hpp"

#include <atomic>

#include "io/compression/unpacker.hpp"
#include "scan/chunk_placer.hpp"
#include "scan/scanned_chunk.hpp"

namespace lmprep {
namespace {

/// About what a byte of a chunk takes in all the buffers on its way to ids.
constexpr std::uint64_t kMemoryPerChunkByte = 16;

/// The pipeline of one stream. claim() and place() run for one chunk at a time, and each has members of its
/// own. encode() and deliver() run in parallel, and change only their chunk and atomics.
class StreamScan {
 public:
  StreamScan(ScanContext& context, std::size_t number, const Stream& stream, std::size_t slots)
      : context_(context),
        number_(number),
        chunks_(slots),
        reader_(context.request.source, context.input.files, stream,
                std::bind_front(&Job::warn_once, &context.job), context.failure.stop()),
        placer_(context, number, stream) {}

  StreamSummary run() && {
    context_.job.workers().run({
        .slots = chunks_.size(),
        .claim = as_stage(&StreamScan::claim),
        .work = as_stage(&StreamScan::encode),
        .order = as_stage(&StreamScan::place),
        .finish = as_stage(&StreamScan::deliver),
        .is_longest = number_ == context_.longest_stream,
    });
    StreamSummary summary = std::move(placer_).summary();
    summary.claim_time += Clock::duration(read_ahead_ticks_);
    return summary;
  }

 private:
  /// A failure is noted where it happens: the pipeline itself would first wait for a reader of a pipe.
  template <class Result>
  std::function<Result(std::size_t)> as_stage(Result (StreamScan::*step)(ScannedChunk&)) {
    return [this, step](std::size_t slot) {
      try {
        return (this->*step)(chunks_[slot]);
      } catch (...) {
        context_.failure.note(number_);
        chunks_[slot].lease.reset();
        throw;
      }
    };
  }

  bool claim(ScannedChunk& chunk) {
    if (context_.failure.has_failed()) bytes_since_failure_ += context_.job.budget().chunk_bytes;
    if (!context_.failure.may_go_on(number_, bytes_since_failure_)) return false;
    const auto start = Clock::now();
    if (!reader_.claim(chunk.source)) return false;
    chunk.claim_time = Clock::now() - start;
    // A sequential file's chunk is here already, and waiting now holds back the next ones.
    lease_memory_if_long(chunk);
    return true;
  }

  void encode(ScannedChunk& chunk) {
    const auto start = Clock::now();
    reader_.load(chunk.source);
    lease_memory_if_long(chunk);
    clean_and_encode(context_, chunk);
    // A chunk keeps its file only if its worker is to read ahead in it.
    const bool has_spare_workers = chunks_.size() > kSlotsPerWorker;
    if (!has_spare_workers || !chunk.source.opened->read_ahead) chunk.source.opened.reset();
    chunk.source.rows.reset();
    chunk.encode_time = Clock::now() - start;
    if (chunk.is_long) return_leased_memory(chunk);
  }

  void place(ScannedChunk& chunk) { placer_.place(chunk); }

  void deliver(ScannedChunk& chunk) {
    const std::shared_ptr<const TextFile> opened = std::move(chunk.source.opened);
    if (chunk.bytes_read != 0) pass_to_sinks(chunk);
    if (chunk.is_long) chunk = {};
    if (opened) read_ahead(*opened);
  }

  void pass_to_sinks(const ScannedChunk& chunk) const {
    const std::string_view text = chunk.source.text().substr(0, chunk.encoded.text_bytes);
    const std::vector<std::vector<Sink*>>& sinks = context_.request.sinks;
    for (std::size_t output = 0; output < sinks.size(); ++output) {
      for (Sink* sink : sinks[output]) sink->add(chunk.places[output], text, chunk.encoded.outputs[output]);
    }
  }

  /// Waits while other long chunks hold the memory.
  void lease_memory_if_long(ScannedChunk& chunk) const {
    const Budget& budget = context_.job.budget();
    const std::size_t bytes = chunk.source.bytes();
    const std::uint64_t memory = kMemoryPerChunkByte * bytes;
    const bool fits_one_worker = memory <= budget.record_bytes / static_cast<std::size_t>(budget.workers);
    if (chunk.is_long || fits_one_worker || bytes <= kMiB) return;
    chunk.lease = context_.long_chunks.admit(memory, context_.failure.stop());
    chunk.is_long = true;
  }

  /// The worker's tools have grown to the chunk's size, so they go too.
  void return_leased_memory(ScannedChunk& chunk) const {
    context_.tools.local().encoder->finish();
    context_.tools.drop_local();
    chunk.lease.reset();
  }

  /// In the last stage, where no later chunk waits for this one.
  void read_ahead(const TextFile& file) {
    const auto start = Clock::now();
    file.read_ahead();
    read_ahead_ticks_ += (Clock::now() - start).count();
  }

  ScanContext& context_;
  std::size_t number_;
  std::vector<ScannedChunk> chunks_;  ///< By slot.
  std::atomic<Clock::rep> read_ahead_ticks_ = 0;

  // Of claim().
  Source::Reader reader_;
  std::uint64_t bytes_since_failure_ = 0;

  // Of place().
  ChunkPlacer placer_;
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
              return std::unique_ptr<Tools>(new Tools{Cleaner(text),
                                                      Cleaner({text.encoding, text.errors, text.line_ends}),
                                                      this->request.make_encoder(failure.stop())});
            }),
      lines(request.source.input().files.size()),
      input_lines(request.source.input().files.size()) {}

StreamSummary scan_stream(ScanContext& context, std::size_t number, const Stream& stream, std::size_t slots) {
  const auto files = std::span(context.request.source.input().files).subspan(stream.begin);
  if (!files.empty() && files.front().can_reopen()) context.failure.enter(number);
  StreamSummary summary;
  try {
    summary = StreamScan(context, number, stream, slots).run();
  } catch (...) {
    context.failure.note(number);
  }
  context.failure.leave(number);
  return summary;
}

}  // namespace lmprep
