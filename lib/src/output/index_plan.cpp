#include "output/index_plan.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "dataset/reader.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kEntryBytes = 8;

IndexPlace operator+(IndexPlace a, IndexPlace b) {
  return {a.sentences + b.sentences, a.documents + b.documents, a.tokens + b.tokens};
}

/// Some entries of one of a part's arrays.
struct EntryRange {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// Of the entries [begin, end) of all parts, those in the part that has [part_begin, part_end).
EntryRange entries_in_part(std::uint64_t begin, std::uint64_t end, std::uint64_t part_begin,
                           std::uint64_t part_end) {
  const std::uint64_t first = std::clamp(begin, part_begin, part_end);
  const std::uint64_t last = std::clamp(end, part_begin, part_end);
  return {first - part_begin, last - first};
}

/// One array of the new index, which grows by a piece of each part's.
class ArrayPlan {
 public:
  struct Source {
    const std::string& path;
    std::uint64_t array_at = 0;
    std::size_t entry_bytes = kEntryBytes;
  };

  void append_bytes(std::string bytes) { plan_.append_literal(std::move(bytes)); }
  void append_number(std::uint64_t number) { append_bytes(std::string(bytes_of(std::array{number}))); }
  void append_entries(const Source& source, EntryRange entries, std::uint64_t added_to_each = 0) {
    const std::uint64_t from = source.array_at + source.entry_bytes * entries.first;
    plan_.append_copy(source.path, from, source.entry_bytes * entries.count, added_to_each);
  }

  void move_to_end_of(FilePlan& file) {
    const std::uint64_t array_at = file.bytes();
    for (Segment& segment : plan_.segments) {
      segment.at += array_at;
      file.segments.push_back(std::move(segment));
    }
  }

 private:
  FilePlan plan_;
};

/// The places between one part's documents, counted from the start of all parts.
class DocumentBounds {
 public:
  DocumentBounds(const EncodedPart& part, IndexPlace start)
      : reader_(part.index.path, part.bin.path), start_(start) {}

  std::uint64_t documents() const { return reader_.documents(); }

  IndexPlace before(std::uint64_t document) const {
    const std::uint64_t sentence =
        document == documents() ? reader_.sentences() : reader_.read_document_bounds(document, 1)[0];
    const std::uint64_t token =
        sentence == reader_.sentences() ? reader_.tokens() : reader_.read_extents(sentence, 1)[0].start;
    return start_ + IndexPlace{sentence, document, token};
  }

  /// The first document from `first` on that ends after `token`, or else documents().
  std::uint64_t first_beyond(std::uint64_t token, std::uint64_t first) const {
    std::uint64_t last = documents();
    if (before(last).tokens <= token) return last;
    while (last - first > 1) {
      const std::uint64_t middle = first + (last - first) / 2;
      if (before(middle).tokens <= token) {
        first = middle;
      } else {
        last = middle;
      }
    }
    return first;
  }

 private:
  DatasetReader reader_;
  IndexPlace start_;
};

}  // namespace

FilePlan plan_index(std::span<const EncodedPart> parts, IndexPlace begin, IndexPlace end, Storage storage) {
  const IndexShape shape{storage, end.sentences - begin.sentences, end.documents - begin.documents};
  const IndexArrays whole = shape.arrays();
  std::map<std::uint64_t, ArrayPlan> arrays;  // by their place in the file, which differs between formats
  arrays[0].append_bytes(shape.header());
  if (whole.documents_at) arrays[*whole.documents_at].append_number(0);

  IndexPlace start;
  for (const EncodedPart& part : parts) {
    const IndexPlace size = part.size();
    const IndexPlace next = start + size;
    const IndexArrays own = IndexShape{storage, size.sentences, size.documents}.arrays();
    const std::string& path = part.index.path;
    const EntryRange sentences =
        entries_in_part(begin.sentences, end.sentences, start.sentences, next.sentences);
    const EntryRange documents =
        entries_in_part(begin.documents, end.documents, start.documents, next.documents);

    // A part's entries count from its own start, so they are rebased. If the new index begins within the
    // part, what is added is negative, and the sum wraps around.
    const std::uint64_t sentences_before = start.sentences - begin.sentences;
    const std::uint64_t offset_before = (start.tokens - begin.tokens) * storage.offset_step();
    arrays[whole.sizes_at].append_entries({path, own.sizes_at, shape.size_width()}, sentences);
    arrays[whole.offsets_at].append_entries({path, own.offsets_at}, sentences, offset_before);
    if (whole.numbers_at)
      arrays[*whole.numbers_at].append_entries({path, *own.numbers_at}, sentences, sentences_before);
    if (whole.documents_at) {
      const std::uint64_t ends_at = *own.documents_at + kEntryBytes;  // after the leading 0
      arrays[*whole.documents_at].append_entries({path, ends_at}, documents, sentences_before);
    }
    start = next;
  }

  if (whole.numbers_at) arrays[*whole.numbers_at].append_number(shape.sentences);
  if (whole.end_offset_at)
    arrays[*whole.end_offset_at].append_number((end.tokens - begin.tokens) * storage.offset_step());
  FilePlan file{".idx", Staging::Role::marker};
  for (auto& [at, array] : arrays) array.move_to_end_of(file);
  return file;
}

std::vector<IndexPlace> find_shard_ends(std::span<const EncodedPart> parts, std::uint64_t most_tokens) {
  std::vector<IndexPlace> ends;
  std::uint64_t shard_start = 0;
  std::uint64_t limit = most_tokens;  // the token at which the current shard must end
  IndexPlace part_start;
  for (const EncodedPart& part : parts) {
    const DocumentBounds bounds(part, part_start);
    std::uint64_t document = bounds.first_beyond(limit, 0);
    while (document != bounds.documents()) {
      const IndexPlace place = bounds.before(document);
      if (place.tokens == shard_start) {
        limit = bounds.before(document + 1).tokens;  // too long for any shard, so it gets one of its own
      } else {
        ends.push_back(place);
        shard_start = place.tokens;
        limit = shard_start + most_tokens;
      }
      document = bounds.first_beyond(limit, document);
    }
    part_start = part_start + part.size();
  }
  ends.push_back(part_start);
  return ends;
}

}  // namespace lmprep
