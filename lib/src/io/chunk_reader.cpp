#include "io/chunk_reader.hpp"

#include <optional>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kNoCut = std::string_view::npos;
constexpr std::size_t kUnit = CutRule::kLookBehind;
/// Bytes to read before a chunk's nominal start. A unit would do, but AMD's CPUs copy four times slower if
/// the target's place in its page is 1 to 31 bytes ahead of the source's.
constexpr std::size_t kLead = 64;

/// Bytes to read past a chunk's nominal end at first: nearly always enough to hold a cut.
std::size_t overshoot(std::size_t chunk_bytes) { return std::min(chunk_bytes, kKiB) + kUnit; }

/// Returns the first cut at or after `from`, growing the buffer as needed through `read_more`,
/// which returns false at the end of the file. Without a cut the chunk takes the whole buffer.
template <class ReadMore>
std::size_t find_end(TextChunk& chunk, std::size_t from, const CutRule& rule, ReadMore read_more) {
  for (std::size_t searched = from;;) {
    const std::size_t size = chunk.buffer.size();
    if (const std::size_t cut = rule.next_cut(bytes_of(chunk.buffer), searched); cut != kNoCut) return cut;
    const std::size_t run = size - std::min(size, from);
    chunk.overlong = run > rule.longest_run + 2 * kUnit;
    chunk.ends_file = !chunk.overlong && !read_more(std::min(std::max(run, kUnit), 4 * kMiB));
    if (chunk.overlong || chunk.ends_file) return size;
    searched = std::max(from, size - std::min(size, kUnit));
  }
}

class RangeChunkReader : public ChunkReader {
 public:
  RangeChunkReader(FileRange range, CutRule rule, std::size_t chunk_bytes)
      : range_(std::move(range)), rule_(std::move(rule)), chunk_bytes_(chunk_bytes) {}

  bool claim(TextChunk& chunk) override {
    chunk.number = claimed_++;
    return chunk.number * chunk_bytes_ < range_.size();
  }

  void load(TextChunk& chunk) const override {
    const std::uint64_t nominal_begin = chunk.number * chunk_bytes_;
    const std::size_t lead = std::min<std::uint64_t>(nominal_begin, kLead);
    const auto read_more = [&](std::size_t wanted) {
      const std::uint64_t offset = nominal_begin - lead + chunk.buffer.size();
      const std::size_t bytes = std::min<std::uint64_t>(wanted, range_.size() - offset);
      range_.read_at(offset, chunk.buffer.extend(bytes));
      return bytes != 0;
    };
    chunk.stored_bytes = std::min<std::uint64_t>(chunk_bytes_, range_.size() - nominal_begin);
    chunk.ends_file = chunk.overlong = false;
    chunk.buffer.clear();
    read_more(lead + chunk_bytes_ + overshoot(chunk_bytes_));
    chunk.begin = lead == 0 ? 0 : rule_.next_cut(bytes_of(chunk.buffer), lead);
    if (chunk.begin >= lead + chunk_bytes_) {
      chunk.begin = chunk.buffer.size();  // an earlier chunk runs through this one
    } else {
      chunk.buffer.resize(find_end(chunk, lead + chunk_bytes_, rule_, read_more));
    }
    if (chunk.ends_file) range_.check_unchanged();
  }

 private:
  FileRange range_;
  CutRule rule_;
  std::size_t chunk_bytes_;
  std::uint64_t claimed_ = 0;
};

class StreamChunkReader : public ChunkReader {
 public:
  StreamChunkReader(BufferedStream stream, CutRule rule, std::size_t chunk_bytes)
      : stream_(std::move(stream)), rule_(std::move(rule)), chunk_bytes_(chunk_bytes) {}

  bool claim(TextChunk& chunk) override {
    if (!stream_) return false;
    const auto read_more = [&](std::size_t wanted) {
      const std::size_t size = chunk.buffer.size();
      const std::size_t got = stream_->read(chunk.buffer.extend(wanted));
      chunk.buffer.resize(size + got);
      return got != 0;
    };
    chunk.number = claimed_++;
    chunk.begin = 0;
    chunk.ends_file = chunk.overlong = false;
    chunk.buffer.clear();
    chunk.buffer.append(carried_);
    const std::size_t wanted = chunk_bytes_ + overshoot(chunk_bytes_);
    if (carried_.size() < wanted) read_more(wanted - carried_.size());
    const std::size_t end = find_end(chunk, chunk_bytes_, rule_, read_more);
    carried_.clear();
    carried_.append(bytes_of(chunk.buffer).substr(end));
    chunk.buffer.resize(end);

    const std::uint64_t stored = stream_->source().stored_bytes_read();
    chunk.stored_bytes = stored - std::exchange(stored_bytes_, stored);
    if (chunk.ends_file || chunk.overlong) stream_.reset();  // frees the decoder for the next file
    return true;
  }

  void load(TextChunk& /*chunk*/) const override {}

 private:
  std::optional<BufferedStream> stream_;
  CutRule rule_;
  std::size_t chunk_bytes_;
  Buffer<char> carried_;
  std::uint64_t claimed_ = 0;
  std::uint64_t stored_bytes_ = 0;
};

std::size_t whole_units(std::size_t bytes) { return divide_up(bytes, kUnit) * kUnit; }

}  // namespace

std::unique_ptr<ChunkReader> read_chunks(FileRange range, CutRule rule, std::size_t chunk_bytes) {
  return std::make_unique<RangeChunkReader>(std::move(range), std::move(rule), whole_units(chunk_bytes));
}

std::unique_ptr<ChunkReader> read_chunks(BufferedStream stream, CutRule rule, std::size_t chunk_bytes) {
  return std::make_unique<StreamChunkReader>(std::move(stream), std::move(rule), whole_units(chunk_bytes));
}

}  // namespace lmprep
