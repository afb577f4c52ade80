// A bucketed row is made of 32-bit words: its place in the window; the size of each track; if sentences are
// kept, their number, and their sizes unless there is one; for each track its ids and then its columns,
// padded with zeros; for each track its origin, as two numbers of 64 bits; and if there is metadata, for each
// track its size and its bytes, padded likewise.
#include "output/gather/buckets.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "base/hash.hpp"
#include "base/prefetch.hpp"

namespace lmprep {
namespace {

RowAmount amount_of(const Row& row, const RowForm& form) {
  RowAmount amount{.rows = 1, .sentences = form.keeps_sentences ? row.sentences.size() : 1};
  for (std::size_t track = 0; track < form.tracks.size(); ++track)
    amount.tokens[track] = row.tracks[track].ids.size;
  amount.metadata_words = metadata_words_of(row, form);
  return amount;
}

void put_bucketed_tags(const Row& row, const RowForm& form, std::uint32_t* words) {
  for (std::size_t track = 0; track < form.tracks.size(); ++track, words += kOriginWords) {
    const std::array origin = {row.tracks[track].tag->file_number, row.tracks[track].tag->line};
    std::memcpy(words, origin.data(), sizeof origin);
  }
  for (std::size_t track = 0; form.has_metadata && track < form.tracks.size(); ++track) {
    const std::string_view metadata = row.tracks[track].tag->metadata;
    const std::size_t count = divide_up(metadata.size(), 4);
    words[count] = 0;
    words[0] = static_cast<std::uint32_t>(metadata.size());
    metadata.copy(reinterpret_cast<char*>(words + 1), metadata.size());
    words += 1 + count;
  }
}

/// The tags lack their files' names.
void view_bucketed_tags(const std::uint32_t* words, const RowForm& form, std::span<RowTag> tags) {
  for (std::size_t track = 0; track < form.tracks.size(); ++track, words += kOriginWords)
    tags[track] = {.line = load<std::uint64_t>(words + 2), .file_number = load<std::uint64_t>(words)};
  for (std::size_t track = 0; form.has_metadata && track < form.tracks.size(); ++track) {
    tags[track].metadata = {reinterpret_cast<const char*>(words + 1), words[0]};
    words += 1 + divide_up<std::size_t>(words[0], 4);
  }
}

void put_bucketed(const Row& row, std::uint32_t place, const RowForm& form, char* out) {
  auto* words = reinterpret_cast<std::uint32_t*>(out);
  *words++ = place;
  for (std::size_t track = 0; track < form.tracks.size(); ++track)
    *words++ = static_cast<std::uint32_t>(row.tracks[track].ids.size);
  if (form.keeps_sentences) {
    *words++ = static_cast<std::uint32_t>(row.sentences.size());
    if (row.sentences.size() != 1) words = std::ranges::copy(row.sentences, words).out;
  }
  for (std::size_t track = 0; track < form.tracks.size(); ++track) {
    const Row::Track& own = row.tracks[track];
    const std::size_t count = divide_up(own.ids.size * form.tracks[track].token_bytes(), 4);
    if (count == 0) continue;
    words[count - 1] = 0;
    char* bytes = std::ranges::copy(own.ids.bytes(), reinterpret_cast<char*>(words)).out;
    for (const Column column : form.tracks[track].columns)
      bytes = std::copy_n(own.columns[column], own.ids.size, bytes);
    words += count;
  }
  put_bucketed_tags(row, form, words);
}

/// The row points to `tags`.
Row view_bucketed(const char* bucketed, const RowForm& form, std::span<RowTag> tags) {
  const auto* sizes = reinterpret_cast<const std::uint32_t*>(bucketed) + 1;
  const std::uint32_t* words = sizes + form.tracks.size();
  Row row{.sentences = {sizes, 1}};
  if (form.keeps_sentences) {
    const std::uint32_t count = *words++;
    if (count != 1) {
      row.sentences = {words, count};
      words += count;
    }
  }
  for (std::size_t track = 0; track < form.tracks.size(); ++track) {
    const TrackForm& own = form.tracks[track];
    const char* bytes = reinterpret_cast<const char*>(words);
    row.tracks[track].ids = {bytes, sizes[track], own.width};
    bytes += sizes[track] * own.width;
    for (const Column column : own.columns) {
      row.tracks[track].columns[column] = bytes;
      bytes += sizes[track];
    }
    words += divide_up(sizes[track] * own.token_bytes(), 4);
    row.tracks[track].tag = &tags[track];
  }
  view_bucketed_tags(words, form, tags);
  return row;
}

/// The size of the row that `rows` begins with, or 0 if it is not all there.
std::uint64_t size_of_bucketed(std::string_view rows, const RowForm& form) {
  const std::size_t tracks = form.tracks.size();
  if (rows.size() < 4 * (1 + tracks + (form.keeps_sentences ? 1 : 0))) return 0;
  const auto* words = reinterpret_cast<const std::uint32_t*>(rows.data());
  RowAmount amount{.rows = 1, .sentences = form.keeps_sentences ? words[1 + tracks] : 1};
  std::copy_n(words + 1, tracks, amount.tokens.begin());
  std::uint64_t size = bytes_in_bucket(amount, form);
  for (std::size_t track = 0; form.has_metadata && track < tracks; ++track) {
    if (size >= rows.size() / 4 * 4) return 0;
    size += 4 + 4 * divide_up<std::uint64_t>(words[size / 4], 4);
  }
  return size <= rows.size() ? size : 0;
}

/// One worker's buffer for each bucket.
class Scatterer {
 public:
  Scatterer(const Job& job, const Scattering& scattering, std::span<std::atomic<std::uint64_t>> filled,
            std::size_t buffer_bytes)
      : scattering_(scattering),
        filled_(filled),
        reader_(scattering.set, scattering.lists, job.stop()),
        buffer_bytes_(buffer_bytes),
        buffers_(filled.size() * buffer_bytes),
        used_(filled.size()) {}

  /// Returns the bytes that it scattered.
  std::uint64_t scatter_list(const Block& list) {
    std::uint64_t bytes = 0;
    reader_.read(list, [&](const Row& row, const WindowPlace* place) { bytes += scatter(row, *place); });
    return bytes;
  }

  void flush_all() {
    for (std::size_t window = 0; window < used_.size(); ++window) flush(window);
  }

 private:
  std::uint64_t scatter(const Row& row, WindowPlace use) {
    const RowForm& form = scattering_.set.form;
    const std::uint64_t bytes = bytes_in_bucket(amount_of(row, form), form);
    if (bytes > buffer_bytes_) {
      long_row_.resize(bytes);
      put_bucketed(row, use.place, form, long_row_.data());
      store(use.window, bytes_of(long_row_));
      return bytes;
    }
    if (used_[use.window] + bytes > buffer_bytes_) flush(use.window);
    put_bucketed(row, use.place, form, &buffers_[use.window * buffer_bytes_ + used_[use.window]]);
    used_[use.window] += bytes;
    return bytes;
  }

  void flush(std::size_t window) {
    if (used_[window] == 0) return;
    store(window, {&buffers_[window * buffer_bytes_], used_[window]});
    used_[window] = 0;
  }

  void store(std::size_t window, std::string_view rows) {
    const std::uint64_t offset = scattering_.bucket_starts[window] + filled_[window].fetch_add(rows.size());
    if (offset + rows.size() > scattering_.bucket_starts[window + 1]) throw changed_rows_error();
    scattering_.store(window, offset, rows);
  }

  const Scattering& scattering_;
  std::span<std::atomic<std::uint64_t>> filled_;
  PickReader reader_;
  std::size_t buffer_bytes_;
  Buffer<char> buffers_;
  std::vector<std::size_t> used_;
  Buffer<char> long_row_;
};

}  // namespace

// Few buckets mean large buffers for scattering, and small ones are put in order within the cache.
std::uint64_t choose_bucket_bytes(const Budget& budget, std::uint64_t output_bytes) {
  constexpr std::uint64_t kBucketsWanted = 64;
  const auto workers = static_cast<std::uint64_t>(budget.workers);
  const std::uint64_t affordable = std::min<std::uint64_t>(budget.total_bytes / 4 / workers, kGiB);
  const std::uint64_t wanted = output_bytes / std::max(kBucketsWanted, 4 * workers);
  return std::min(std::max<std::uint64_t>(wanted, 8 * budget.chunk_bytes), affordable);
}

void scatter_rows(Job& job, const Scattering& scattering) {
  const std::vector<Block> lists = scattering.lists.list(scattering.channel);
  if (lists.empty()) return;
  const std::size_t buckets = scattering.bucket_starts.size() - 1;
  const std::uint64_t share = job.budget().total_bytes / 4 / job.workers().size() / buckets;
  const std::uint64_t buffer_bytes = std::clamp<std::uint64_t>(share, 256, scattering.buffer_bytes) / 4 * 4;
  std::vector<std::atomic<std::uint64_t>> filled(buckets);
  PerWorker<Scatterer> scatterers(
      job.workers(), [&] { return std::make_unique<Scatterer>(job, scattering, filled, buffer_bytes); });

  job.begin_progress(scattering.set.shards.front().prefixes[0], scattering.bucket_starts.back());
  job.workers().for_each(
      lists.size(), [&](std::size_t list) { job.advance(scatterers.local().scatter_list(lists[list])); });
  scatterers.drain(job.workers(), [](Scatterer& scatterer) { scatterer.flush_all(); });
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    if (scattering.bucket_starts[bucket] + filled[bucket] != scattering.bucket_starts[bucket + 1])
      throw changed_rows_error();
  }
}

std::optional<std::uint64_t> checksum_of_bucket(std::string_view rows, const RowForm& form) {
  std::uint64_t sum = 0;
  while (!rows.empty()) {
    const std::uint64_t size = size_of_bucketed(rows, form);
    if (size == 0) return std::nullopt;
    sum += hash_block(rows.substr(0, size), 0);
    rows.remove_prefix(size);
  }
  return sum;
}

void write_bucket(std::string_view rows, std::uint64_t count, const RowForm& form,
                  Buffer<std::uint64_t>& offsets, WindowWriter& writer) {
  constexpr std::size_t kRowsAhead = 4;
  offsets.resize(count);
  std::ranges::fill(offsets, 0);
  for (std::uint64_t offset = 0; offset < rows.size();) {
    const std::uint64_t size = size_of_bucketed(rows.substr(offset), form);
    if (size == 0 || load<std::uint32_t>(&rows[offset]) >= count) throw changed_rows_error();
    offsets[load<std::uint32_t>(&rows[offset])] = offset;
    offset += size;
  }
  std::array<RowTag, kMostTracks> tags;
  for (std::size_t place = 0; place < count; ++place) {
    if (place + kRowsAhead < count) prefetch_line(&rows[offsets[place + kRowsAhead]]);
    writer.add(view_bucketed(&rows[offsets[place]], form, tags));
  }
}

}  // namespace lmprep
