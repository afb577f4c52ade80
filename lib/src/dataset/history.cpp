#include "dataset/history.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kJobsListed = 100;

/// A name may be used again, as by a merge into one of its own parts.
bool is_listed(const std::string& name, const Manifest& job, const Manifest::History& history) {
  for (std::size_t i = 0; i < history.jobs.size(); ++i) {
    const Manifest& other = history.jobs[i];
    if (history.names[i] == name && other.tokens == job.tokens && other.options == job.options) return true;
  }
  return false;
}

void add_job(const std::string& name, Manifest job, Manifest::History& history) {
  if (is_listed(name, job, history)) return;
  history.names.push_back(name);
  history.jobs.push_back(std::move(job));
  if (history.jobs.size() <= kJobsListed) return;
  history.names.erase(history.names.begin());
  history.jobs.erase(history.jobs.begin());
  ++history.unlisted_jobs;
}

/// The first shard's manifest, with the counts of all.
Manifest job_of_shards(const std::vector<DatasetInfo>& shards) {
  Manifest job = *shards.front().record();
  job.history = {};
  job.parts = {};
  for (const DatasetInfo& shard : std::span(shards).subspan(1)) {
    if (shard.record() == nullptr) continue;
    job.sentences += shard.record()->sentences;
    job.tokens += shard.record()->tokens;
    job.replaced += shard.record()->replaced;
  }
  return job;
}

void add_run_of_shards(const std::string& name, const std::vector<DatasetInfo>& shards,
                       Manifest::History& history) {
  if (shards.front().record() == nullptr) return;
  const Manifest::History& earlier = shards.front().record()->history;
  history.unlisted_jobs += earlier.unlisted_jobs;
  for (std::size_t i = 0; i < earlier.jobs.size(); ++i) add_job(earlier.names[i], earlier.jobs[i], history);
  add_job(name, job_of_shards(shards), history);
}

}  // namespace

void add_to_history(const DatasetView& dataset, std::size_t side, Manifest::History& history) {
  const std::vector<DatasetInfo>& shards = dataset.sides[side].shards;
  const Manifest* first = shards.front().record();
  if (shards.size() > 1 && first != nullptr && first->is_shard()) {
    add_run_of_shards(dataset.prefix, shards, history);
    return;
  }
  // fairseq reads `train` and `train1` as one, though each may have had its own job.
  for (const DatasetInfo& shard : shards) add_run_of_shards(shard.prefix, {shard}, history);
}

}  // namespace lmprep
