#include "output/file_plan.hpp"

#include <algorithm>
#include "run/job.hpp"

namespace lmprep {
namespace {

/// Keeps the latest file open, since the next piece is most likely from it too.
class SegmentReader {
 public:
  /// Fills `out` with the segment's bytes from `skipped` on.
  void read(const Segment& segment, std::uint64_t skipped, std::span<char> out) {
    if (segment.path.empty()) {
      segment.literal.copy(out.data(), out.size(), skipped);
      return;
    }
    if (!file_ || file_->name() != segment.path) file_ = os::File::open(segment.path);
    if (segment.added == 0) return file_->read_at(segment.from + skipped, out);

    // The range may begin and end within a number.
    const std::size_t lead = skipped % 8;
    numbers_.resize(divide_up(lead + out.size(), 8));
    file_->read_at(segment.from + skipped - lead, writable_bytes_of(numbers_));
    for (std::uint64_t& number : numbers_) number += segment.added;
    bytes_of(numbers_).copy(out.data(), out.size(), lead);
  }

 private:
  std::optional<os::File> file_;
  Buffer<std::uint64_t> numbers_;
};

}  // namespace

Crew crew_for(Job& job, std::size_t generators) {
  constexpr std::uint64_t kMemoryForThread = 128 * kMiB;
  const std::size_t threads =
      std::min<std::uint64_t>(job.workers().size(), job.budget().total_bytes / kMemoryForThread);
  return {job.stop(), job.workers().loop(), std::max<std::size_t>(threads / generators, 1)};
}

std::uint64_t FilePlan::bytes() const {
  if (existing) return existing->digest.bytes;
  if (generator) return generator->effort;
  return segments.empty() ? 0 : segments.back().end();
}

void FilePlan::append_literal(std::string literal) {
  if (!literal.empty()) segments.push_back({bytes(), literal.size(), std::move(literal)});
}

void FilePlan::append_copy(const std::string& path, std::uint64_t from, std::uint64_t size,
                           std::uint64_t added) {
  if (size != 0)
    segments.push_back({.at = bytes(), .bytes = size, .path = path, .from = from, .added = added});
}

std::span<const Segment> FilePlan::segments_within(std::uint64_t begin, std::uint64_t end) const {
  const auto first = std::ranges::upper_bound(segments, begin, {}, &Segment::end);
  const auto last = std::ranges::lower_bound(first, segments.end(), end, {}, &Segment::at);
  return {first, last};
}

void FilePlan::for_each_piece(
    std::uint64_t begin, std::uint64_t end, const ParallelFor& parallel_for,
    const std::function<void(std::uint64_t offset, std::string_view bytes)>& visit) const {
  const Slices runs{end - begin, 16 * kMiB};
  parallel_for(runs.count(), [&](std::size_t run) {
    SegmentReader reader;
    Buffer<char> piece;
    const std::uint64_t run_begin = begin + runs.begin(run);
    const std::uint64_t run_end = run_begin + runs.size(run);
    for (std::uint64_t at = run_begin; at < run_end; at += kMiB) {
      const std::uint64_t piece_end = std::min(at + kMiB, run_end);
      piece.clear();
      for (const Segment& segment : segments_within(at, piece_end)) {
        const std::uint64_t from = std::max(at, segment.at);
        const std::uint64_t to = std::min(piece_end, segment.end());
        reader.read(segment, from - segment.at, piece.extend(to - from));
      }
      visit(at, bytes_of(piece));
    }
  });
}

}  // namespace lmprep
