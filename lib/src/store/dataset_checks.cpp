#include "store/dataset_checks.hpp"

#include <fmt/core.h>

#include <numeric>

namespace lmprep {
namespace {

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

void check_lazy_extras(const DatasetReader& reader, const IndexWalk& walk) {
  const auto expect = [&](bool condition) {
    if (!condition)
      throw Error(ErrorKind::data, "the index's dimensions or its last offset are damaged",
                  reader.index_path());
  };
  expect(reader.read_entries(reader.shape().arrays().offsets_at, reader.sentences(), 1)[0] ==
         reader.tokens());
  expect(reader.read_entries(*reader.shape().arrays().numbers_at, reader.sentences(), 1)[0] ==
         reader.sentences());
  walk.for_each([&](std::uint64_t first, std::uint64_t /*start*/, std::span<const std::uint32_t> sizes) {
    for (const std::uint64_t entry :
         reader.read_entries(*reader.shape().arrays().numbers_at, first, sizes.size()))
      expect(entry == first++);
  });
}

/// Calls `visit` in parallel with slices of the document index, if there is one. Throws if it is damaged.
void for_each_document_bounds(
    Job& job, const DatasetReader& reader,
    const std::function<void(std::uint64_t first, std::span<std::uint64_t>)>& visit) {
  if (reader.shape().format.layout != Layout::megatron) return;
  const Slices slices{reader.documents(), 32768};
  job.workers().for_each(std::max<std::size_t>(slices.count(), 1), [&](std::size_t slice) {
    std::vector<std::uint64_t> bounds = reader.read_document_bounds(slices.begin(slice), slices.size(slice));
    if (visit) visit(slices.begin(slice), bounds);
  });
}

}  // namespace

IndexWalk::IndexWalk(Job& job, const DatasetReader& reader)
    : job_(job), reader_(reader), slices_{reader.sentences(), 32768}, starts_(slices_.count() + 1) {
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
  const std::uint64_t step = reader_.shape().format.offset_step();
  FirstFault<std::string> fault;
  for_each([&](std::uint64_t first, std::uint64_t start, std::span<const std::uint32_t> sizes) {
    const std::vector<std::uint64_t> offsets =
        reader_.read_entries(reader_.shape().arrays().offsets_at, first, sizes.size());
    for (std::size_t i = 0; i < sizes.size(); start += sizes[i++]) {
      if (offsets[i] == start * step) continue;
      const bool wrapped =
          static_cast<std::uint32_t>(offsets[i]) == static_cast<std::uint32_t>(start * step) &&
          start * step > INT32_MAX;
      return fault.note(first + i, fmt::format("sentence {} has the offset {} where the sizes give {}{}; "
                                               "'lmprep verify --repair' rebuilds the offsets",
                                               first + i, static_cast<std::int64_t>(offsets[i]), start * step,
                                               wrapped ? ", which is fairseq's overflow past 2 GiB" : ""));
    }
  });
  return fault.get() ? std::optional(Message{fault.get()->second, reader_.index_path()}) : std::nullopt;
}

void IndexWalk::rewrite(const IndexWriter& writer, std::uint64_t first, std::uint64_t start,
                        std::uint64_t first_document) const {
  for_each([&](std::uint64_t own_first, std::uint64_t own_start, std::span<const std::uint32_t> sizes) {
    Buffer<std::uint64_t> scratch;
    writer.write(first + own_first, start + own_start, sizes, scratch);
  });
  for_each_document_bounds(job_, reader_, [&](std::uint64_t own_first, std::span<std::uint64_t> bounds) {
    for (std::uint64_t& bound : bounds) bound += first;
    writer.write_documents(first_document + own_first, bounds.subspan(1));
  });
}

void for_each_ids(Job& job, const StoredDataset& dataset, std::uint64_t bound,
                  const std::function<void(std::span<const std::uint32_t>)>& visit) {
  const Slices slices{dataset.reader.tokens(), 128 * kKiB};
  PerWorker<Buffer<std::uint32_t>> buffers(job.workers());
  FirstFault<std::uint32_t> fault;
  job.begin_progress(dataset.reader.data_path(),
                     slices.total * size_of(dataset.reader.shape().format.id_type));
  job.workers().for_each(slices.count(), [&](std::size_t slice) {
    Buffer<std::uint32_t>& ids = buffers.local();
    dataset.reader.read_ids(slices.begin(slice), slices.size(slice), ids);
    job.advance(ids.size() * size_of(dataset.reader.shape().format.id_type));
    if (const auto* wrong = std::ranges::find_if(ids, [&](std::uint32_t id) { return id >= bound; });
        wrong != ids.end()) {
      fault.note(slices.begin(slice) + static_cast<std::uint64_t>(wrong - ids.begin()), *wrong);
    } else if (visit) {
      visit(ids);
    }
  });
  if (fault.get()) throw id_out_of_range_error(dataset, fault.get()->first, fault.get()->second);
}

void check_digests(Job& job, const std::string& prefix, const Manifest& manifest) {
  for (const auto& [suffix, digest] : manifest.files) {
    if (digest_file(prefix + suffix, job.workers().loop()) == digest) continue;
    throw Error(
        ErrorKind::data,
        "the digest differs from the manifest's: the file is damaged, or another tool has rewritten it",
        prefix + suffix);
  }
}

void check_dataset(Job& job, const StoredDataset& dataset) {
  const IndexWalk walk(job, dataset.reader);
  if (const auto wrong = walk.find_wrong_offset()) throw Error(ErrorKind::data, wrong->text, wrong->path);
  if (dataset.reader.shape().format.layout == Layout::lazy) check_lazy_extras(dataset.reader, walk);
  for_each_document_bounds(job, dataset.reader, {});
  dataset.check_dictionary_digest(job);
  for_each_ids(job, dataset, dataset.symbols().value_or(kImpossibleId));
  if (dataset.manifest) check_digests(job, dataset.prefix, *dataset.manifest);
}

}  // namespace lmprep
