#include "rows/dataset_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

#include "base/stop.hpp"
#include "dataset/tags/tag_file.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {
namespace {

std::string sentences_end(std::uint64_t count) { return counted(count, "sentence ends", "sentences end"); }

/// Of the faults that threads find, the one earliest in the file.
template <class Detail>
class FirstFault {
 public:
  void note(std::uint64_t position, Detail detail) {
    const std::scoped_lock lock(mutex_);
    if (!first_ || position < first_->first) first_ = {position, std::move(detail)};
  }
  const std::optional<std::pair<std::uint64_t, Detail>>& get() const { return first_; }

 private:
  std::mutex mutex_;
  std::optional<std::pair<std::uint64_t, Detail>> first_;
};

constexpr std::size_t kSentencesAtOnce = 32768;

/// The entries of an index that no reader needs.
void check_spare_entries(const DatasetReader& reader, const IndexWalk& walk) {
  const auto expect = [&](std::uint64_t array_at, std::uint64_t first,
                          const std::vector<std::uint64_t>& entries) {
    if (reader.read_entries(array_at, first, entries.size()) == entries) return;
    throw Error(ErrorKind::data, "the index's dimensions or its last offset are damaged",
                reader.index_path());
  };
  const IndexArrays arrays = reader.shape().arrays();
  if (arrays.end_offset_at)
    expect(*arrays.end_offset_at, 0, {reader.tokens() * reader.shape().storage.offset_step()});
  if (!arrays.numbers_at) return;
  expect(*arrays.numbers_at, reader.sentences(), {reader.sentences()});
  walk.for_each([&](std::uint64_t first, std::uint64_t /*start*/, std::span<const std::uint32_t> sizes) {
    std::vector<std::uint64_t> numbers(sizes.size());
    std::iota(numbers.begin(), numbers.end(), first);
    expect(*arrays.numbers_at, first, numbers);
  });
}

/// Calls `visit` in parallel with slices of the document index, if there is one. Throws if it is damaged.
void for_each_document_bounds(
    Job& job, const DatasetReader& reader,
    const std::function<void(std::uint64_t first, std::span<const std::uint64_t>)>& visit) {
  if (!reader.lists_documents()) return;
  const Slices slices{reader.documents(), kSentencesAtOnce};
  job.workers().for_each(std::max<std::size_t>(slices.count(), 1), [&](std::size_t slice) {
    const std::vector<std::uint64_t> bounds =
        reader.read_document_bounds(slices.begin(slice), slices.size(slice));
    if (visit) visit(slices.begin(slice), bounds);
  });
}

std::string describe_offset(std::uint64_t sentence, std::uint64_t stored, std::uint64_t expected) {
  const bool wrapped =
      static_cast<std::uint32_t>(stored) == static_cast<std::uint32_t>(expected) && expected > INT32_MAX;
  return fmt::format(
      "sentence {} has the offset {} where the sizes give {}{}; if the sizes are sound, 'lmprep verify "
      "--repair' rebuilds the offsets",
      sentence, static_cast<std::int64_t>(stored), expected,
      wrapped ? ", which is fairseq's overflow past 2 GiB" : "");
}

void check_index(Job& job, const DatasetReader& reader) {
  const IndexWalk walk(job, reader);
  if (const auto wrong = walk.find_wrong_offset()) throw Error(ErrorKind::data, wrong->text, wrong->path);
  check_spare_entries(reader, walk);
  for_each_document_bounds(job, reader, {});
}

// A crash or a broken copy leaves zeros, which are valid ids. fairseq ends every sentence in </s>, but a
// Writer's sentences may end in anything, so only a file in which all end in </s> or in zeros is certainly
// damaged.
void check_sentence_ends(Job& job, const StoredDataset& dataset) {
  const SentenceEnds ends = survey_sentence_ends(job, dataset.reader, kEos);
  const std::string& path = dataset.reader.data_path();
  const bool mixed = !dataset.has_documents() && ends.marked != 0 && ends.unmarked != 0;
  if (mixed && ends.in_two_zeros != 0 && ends.in_zero == ends.unmarked) {
    throw Error(ErrorKind::data,
                fmt::format("{} in </s> and {} in zeros: the file is damaged, as by a crash or a "
                            "broken copy; make it again",
                            sentences_end(ends.marked), format_count(ends.in_zero)),
                path);
  }
  if (mixed) {
    job.warn({fmt::format("{} in </s> and {} otherwise; if fairseq wrote the file, it is damaged",
                          sentences_end(ends.marked), format_count(ends.unmarked)),
              path});
  } else if (ends.in_two_zeros != 0) {
    job.warn({fmt::format("{} in zeros; the file may be damaged", sentences_end(ends.in_two_zeros)), path});
  }
}

void check_open_file(Job& job, const DatasetReader& reader, const FileRange& file,
                     const std::string& suffix) {
  const std::optional<Manifest>& manifest = reader.info().manifest;
  if (!manifest) return;
  Digester digester;
  file.for_each_piece(job.workers().loop(),
                      [&](std::uint64_t offset, std::string_view bytes) { digester.add(offset, bytes); });
  check_digest(digester.finish(), manifest->listed_digest(suffix), reader.info().prefix + suffix);
}

}  // namespace

IndexWalk::IndexWalk(Job& job, const DatasetReader& reader)
    : job_(job),
      reader_(reader),
      slices_{reader.sentences(), kSentencesAtOnce},
      starts_(slices_.count() + 1) {
  job.workers().for_each(slices_.count(), [&](std::size_t slice) {
    const std::vector<std::uint32_t> sizes = reader.read_sizes(slices_.begin(slice), slices_.size(slice));
    starts_[slice + 1] = std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  if (starts_.back() == reader.tokens()) return;
  throw Error(
      ErrorKind::data,
      fmt::format(
          "the file holds {} tokens but the sizes in its index add up to {}; one of the two is truncated, "
          "damaged or from another run",
          reader.tokens(), starts_.back()),
      reader.data_path());
}

void IndexWalk::for_each(const Visit& visit) const {
  job_.workers().for_each(slices_.count(), [&](std::size_t slice) {
    visit(slices_.begin(slice), starts_[slice],
          reader_.read_sizes(slices_.begin(slice), slices_.size(slice)));
  });
}

std::optional<Message> IndexWalk::find_wrong_offset() const {
  const std::uint64_t step = reader_.shape().storage.offset_step();
  FirstFault<std::string> fault;
  for_each([&](std::uint64_t first, std::uint64_t start, std::span<const std::uint32_t> sizes) {
    const std::vector<std::uint64_t> offsets =
        reader_.read_entries(reader_.shape().arrays().offsets_at, first, sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (offsets[i] != start * step)
        return fault.note(first + i, describe_offset(first + i, offsets[i], start * step));
      start += sizes[i];
    }
  });
  if (!fault.get()) return std::nullopt;
  return Message{fault.get()->second, reader_.index_path()};
}

bool IndexWalk::offsets_are_possible() const {
  const std::uint64_t step = reader_.shape().storage.offset_step();
  const std::uint64_t offsets_at = reader_.shape().arrays().offsets_at;
  const auto is_bound = [&](std::uint64_t offset) {
    return offset % step == 0 && offset / step <= reader_.tokens();
  };
  std::atomic<bool> possible = true;
  job_.workers().for_each(slices_.count(), [&](std::size_t slice) {
    const std::uint64_t first = slices_.begin(slice);
    const std::size_t with_next = std::min(slices_.size(slice) + 1, slices_.total - first);
    const std::vector<std::uint64_t> offsets = reader_.read_entries(offsets_at, first, with_next);
    if (first == 0 && offsets[0] != 0) possible = false;
    if (!std::ranges::is_sorted(offsets) || !std::ranges::all_of(offsets, is_bound)) possible = false;
  });
  return possible;
}

void IndexWalk::rewrite(const IndexWriter& writer) const {
  for_each([&](std::uint64_t first, std::uint64_t start, std::span<const std::uint32_t> sizes) {
    Buffer<std::uint64_t> scratch;
    writer.write(first, start, sizes, scratch);
  });
  for_each_document_bounds(job_, reader_, [&](std::uint64_t first, std::span<const std::uint64_t> bounds) {
    writer.write_documents(first, bounds.subspan(1));
  });
}

void for_each_ids(Job& job, const StoredDataset& dataset, std::uint64_t bound,
                  const std::function<void(std::span<const std::uint32_t>)>& visit) {
  const Slices slices{dataset.reader.tokens(), 128 * kKiB};
  PerWorker<Buffer<std::uint32_t>> buffers(job.workers());
  FirstFault<std::uint32_t> fault;
  job.begin_progress(dataset.reader.data_path(),
                     slices.total * size_of(dataset.reader.shape().storage.id_type));
  job.workers().for_each(slices.count(), [&](std::size_t slice) {
    Buffer<std::uint32_t>& ids = buffers.local();
    dataset.reader.read_ids(slices.begin(slice), slices.size(slice), ids);
    job.advance(ids.size() * size_of(dataset.reader.shape().storage.id_type));
    if (const auto* wrong = std::ranges::find_if(ids, [&](std::uint32_t id) { return id >= bound; });
        wrong != ids.end()) {
      fault.note(slices.begin(slice) + static_cast<std::uint64_t>(wrong - ids.begin()), *wrong);
    } else if (visit) {
      visit(ids);
    }
  });
  if (fault.get()) throw id_out_of_range_error(dataset, fault.get()->first, fault.get()->second);
}

std::uint64_t count_set_tokens(Job& job, const DatasetReader& reader, Column column) {
  const ColumnTraits& traits = kColumnTraits[column];
  const auto is_impossible = [&](std::uint8_t value) { return value > traits.largest_value; };
  std::atomic<std::uint64_t> zeros = 0;
  FirstFault<std::uint8_t> fault;
  const Slices slices{reader.tokens(), kMiB};
  job.workers().for_each(slices.count(), [&](std::size_t slice) {
    std::vector<std::uint8_t> values(slices.size(slice));
    reader.read_column(column, slices.begin(slice), values);
    zeros += static_cast<std::uint64_t>(std::ranges::count(values, 0));
    const auto wrong = std::ranges::find_if(values, is_impossible);
    if (wrong != values.end())
      fault.note(slices.begin(slice) + static_cast<std::uint64_t>(wrong - values.begin()), *wrong);
  });
  if (!fault.get()) return reader.tokens() - zeros;
  throw Error(ErrorKind::data,
              fmt::format("the {} is damaged: token {} has the value {}, but none is above {}", traits.title,
                          fault.get()->first, fault.get()->second, traits.largest_value),
              reader.info().prefix + reader.info().format().suffix_of(column));
}

std::uint64_t count_sentences(Job& job, const DatasetReader& reader) {
  if (reader.index()) return reader.sentences();
  std::uint64_t count = 0;
  for (SentenceCursor cursor(reader); !cursor.done(); ++count) {
    throw_if_stopped(job.stop());
    cursor.next();
  }
  return count;
}

std::optional<std::uint64_t> count_documents(const DatasetReader& reader, std::uint64_t sentences) {
  if (!reader.info().format().has_documents()) return std::nullopt;
  if (reader.lists_documents()) return reader.documents();
  return sentences - (reader.begins_within_document() ? 1 : 0);
}

SentenceEnds survey_sentence_ends(Job& job, const DatasetReader& reader, std::uint32_t mark) {
  const Slices slices{reader.sentences(), kSentencesAtOnce};
  SentenceEnds all;
  std::mutex mutex;
  job.workers().for_each(slices.count(), [&](std::size_t slice) {
    SentenceEnds own;
    SentenceCursor cursor(reader, slices.begin(slice));
    for (std::size_t i = 0; i < slices.size(slice); ++i) {
      if (cursor.next() == 0) continue;
      const std::span<const std::uint32_t> end = cursor.last_ids(2);
      if (end.back() == mark) {
        ++own.marked;
        continue;
      }
      ++own.unmarked;
      if (end.back() == 0) ++own.in_zero;
      if (end.size() == 2 && end[0] == 0 && end[1] == 0) ++own.in_two_zeros;
    }
    const std::scoped_lock lock(mutex);
    all.marked += own.marked;
    all.unmarked += own.unmarked;
    all.in_zero += own.in_zero;
    all.in_two_zeros += own.in_two_zeros;
  });
  return all;
}

void check_digests(Job& job, const std::string& prefix, const Manifest& manifest) {
  for (const auto& [suffix, digest] : manifest.files)
    check_digest(digest_file(prefix + suffix, job.workers().loop()), digest, prefix + suffix);
}

void check_index_digest(Job& job, const DatasetReader& reader) {
  if (reader.index()) return check_open_file(job, reader, *reader.index(), ".idx");
  const DatasetInfo& info = reader.info();
  if (!info.manifest) return;
  for (const SideFile& side : info.format().flat->side_files) {
    const std::string suffix(side.suffix);
    const Digest found = digest_file(info.prefix + suffix, job.workers().loop());
    reader.check_not_replaced();
    check_digest(found, info.manifest->listed_digest(suffix), info.prefix + suffix);
  }
}

void check_data_digest(Job& job, const DatasetReader& reader) {
  check_open_file(job, reader, reader.data(), std::string(reader.info().format().data_suffix));
  for (const auto& [column, file] : reader.column_files())
    check_open_file(job, reader, file, reader.info().format().suffix_of(column));
}

void check_tags(Job& job, const DatasetInfo& dataset, std::uint64_t rows) {
  const ShardTags tags(dataset);
  tags.check_digest(job.workers().loop());
  tags.check_rows(rows);
}

void check_dataset(Job& job, const StoredDataset& dataset) {
  const DatasetReader& reader = dataset.reader;
  if (reader.index()) check_index(job, reader);
  dataset.check_dictionary_digest();
  for_each_ids(job, dataset, dataset.symbols().value_or(kImpossibleId));
  for (const Column column : reader.info().columns) count_set_tokens(job, reader, column);
  check_data_digest(job, reader);
  check_index_digest(job, reader);
  if (!dataset.manifest() && reader.index() && !dataset.alignments) check_sentence_ends(job, dataset);
}

}  // namespace lmprep
