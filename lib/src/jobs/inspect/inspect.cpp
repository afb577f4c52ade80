#include <fmt/core.h>

#include "dataset/resolve/resolve.hpp"
#include "jobs/inspect/lengths.hpp"
#include "rows/dataset_checks.hpp"

namespace lmprep {
namespace {

/// Without a dictionary nothing else bounds the table of counts.
constexpr std::uint64_t kMostIdsWithoutDictionary = 1 << 24;

/// Small ids are the common ones, and each worker counts those apart. The rare rest is shared.
std::vector<std::atomic<std::uint64_t>> count_ids(Job& job, const StoredDataset& dataset,
                                                  std::uint64_t bound) {
  using Common = std::array<std::uint64_t, 65536>;
  std::vector<std::atomic<std::uint64_t>> counts(bound);
  PerWorker<Common> common(job.workers());
  for_each_ids(job, dataset, bound, [&](std::span<const std::uint32_t> ids) {
    Common& own = common.local();
    for (const std::uint32_t id : ids) {
      if (id < own.size()) {
        ++own[id];
      } else {
        counts[id].fetch_add(1, std::memory_order_relaxed);
      }
    }
  });
  common.drain(job.workers(), [&](const Common& own) {
    for (std::size_t id = 0; id < std::min<std::uint64_t>(own.size(), bound); ++id) counts[id] += own[id];
  });
  return counts;
}

std::uint64_t id_bound_of(Job& job, const StoredDataset& dataset) {
  if (dataset.vocabulary || dataset.tokenizer) return *dataset.symbols();
  std::uint64_t bound = kUnk + 1;
  std::mutex mutex;
  for_each_ids(job, dataset, kImpossibleId, [&](std::span<const std::uint32_t> ids) {
    const std::uint64_t largest = std::ranges::max(ids);
    const std::scoped_lock lock(mutex);
    bound = std::max(bound, largest + 1);
  });
  if (bound <= kMostIdsWithoutDictionary) return bound;
  throw Error(
      ErrorKind::data,
      fmt::format("there is an id of {}; the file is damaged, or needs its dictionary (--dict)", bound - 1),
      dataset.reader.data_path());
}

void describe_ids(Job& job, const StoredDataset& dataset, std::size_t top, DatasetProfile& profile) {
  const auto counts = count_ids(job, dataset, id_bound_of(job, dataset));
  std::vector<TokenId> used;
  std::uint64_t known = 0;
  for (std::size_t id = 0, mark = 1000; id < counts.size(); ++id) {
    if (counts[id] != 0) used.push_back(static_cast<TokenId>(id));
    if (id != kUnk) known += counts[id];
    if (id + 1 == mark || id + 1 == counts.size()) profile.coverage.push_back({id + 1, known});
    if (id + 1 == mark) mark *= 2;
  }
  const std::span commonest = std::span(used).first(std::min(top, used.size()));
  std::ranges::partial_sort(used, used.begin() + std::ssize(commonest), {},
                            [&](TokenId id) { return std::pair(~counts[id], id); });
  for (const TokenId id : commonest) {
    std::string word(dataset.vocabulary ? dataset.vocabulary->word(id) : "");
    if (dataset.tokenizer) dataset.tokenizer->decode(std::array{id}, word);
    profile.commonest.push_back({id, std::move(word), counts[id]});
  }
  if (dataset.has_documents()) return profile.coverage.clear();
  profile.unknown = counts[kUnk];
}

/// Someone who inspects a damaged dataset still wants the figures, but must know what they are worth.
void warn_of_wrong_digests(Job& job, const DatasetReader& reader) {
  try {
    check_index_digest(job, reader);
    check_data_digest(job, reader);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data && error.kind() != ErrorKind::not_found) throw;
    job.warn(error.message());
  }
}

DatasetProfile profile_of(Job& job, const StoredDataset& dataset, std::size_t top) {
  const DatasetReader& reader = dataset.reader;
  const Storage storage = reader.shape().storage;
  DatasetProfile profile{.prefix = dataset.prefix,
                         .layout = std::string(storage.format->name),
                         .dtype = std::string(name_of(storage.id_type)),
                         .dictionary = dataset.vocabulary || dataset.tokenizer ? dataset.dictionary_path : "",
                         .symbols = dataset.symbols().value_or(0),
                         .tokens = reader.tokens(),
                         .alignments = dataset.alignments};
  describe_lengths(count_lengths(job, reader), profile);
  profile.documents = count_documents(reader, profile.sentences);
  if (!dataset.alignments) describe_ids(job, dataset, top, profile);
  if (dataset.info().has(Column::mask)) profile.trained_tokens = count_set_tokens(job, reader, Column::mask);
  return profile;
}

}  // namespace

std::vector<DatasetProfile> inspect(const InspectOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    job.begin_phase("inspect");
    std::vector<DatasetProfile> profiles;
    DictionaryCache dictionaries;
    const std::vector<DatasetPaths> found = find_datasets(options.path);
    for (const DatasetPaths& dataset : found) {
      if (dataset.fault) throw Error(*dataset.fault);
    }
    for (const std::string& prefix : shards_with_files(found, options.path)) {
      StoredDataset dataset(prefix, options.dictionary, dictionaries);
      dataset.find_tokenizer(job, dictionaries);
      dataset.check_dictionary_digest();
      warn_of_unknown_delimiter(job, dataset);
      profiles.push_back(profile_of(job, dataset, options.top));
      warn_of_wrong_digests(job, dataset.reader);
    }
    return profiles;
  });
}

}  // namespace lmprep
