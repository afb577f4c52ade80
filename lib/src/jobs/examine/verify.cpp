#include <fmt/core.h>

#include "dataset/names.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"
#include "store/dataset_checks.hpp"

namespace lmprep {
namespace {

/// The datasets that must have as many sentences: a pair's other side, or the texts of alignments.
std::vector<std::string> partners_of(const std::string& prefix) {
  const std::string stem = file_name_of(prefix);
  if (const auto pair = parse_pair_name(stem)) {
    return {sibling_of(prefix, pair->stem_of(pair->language == pair->source ? pair->target : pair->source))};
  }
  std::vector<std::string> partners;
  if (!is_alignment_stem(stem)) return partners;
  const std::string texts = std::string(stem).erase(stem.find('.'), std::string_view(".align").size());
  for (const std::string& other : stems_in(directory_of(prefix))) {
    const auto pair = parse_pair_name(other);
    if (other == texts || (pair && other == texts + "." + pair->language))
      partners.push_back(sibling_of(prefix, other));
  }
  return partners;
}

void check_partners(const StoredDataset& dataset) {
  for (const std::string& partner : partners_of(dataset.prefix)) {
    std::uint64_t sentences = 0;
    try {
      sentences = DatasetReader(partner).sentences();
    } catch (const Error&) {  // absent, as after --only-source, or with a verdict of its own
      continue;
    }
    if (sentences == dataset.reader.sentences()) continue;
    throw Error(ErrorKind::data,
                fmt::format("{} sentence(s), but {} has {}: the pairs are shifted",
                            dataset.reader.sentences(), partner, sentences),
                dataset.prefix);
  }
}

// Published by itself first, so that no crash during the repair can lose the only copy of the sizes.
std::string keep_old_index(Job& job, const std::string& index_path) {
  std::string kept = index_path + ".orig";
  for (int number = 1; os::exists(kept); ++number) kept = fmt::format("{}.orig{}", index_path, number);
  Staging staging(directory_of(kept), true, job.stop());
  OutputFile& copy = staging.create(file_name_of(kept), Staging::Role::content);
  copy_into(copy, 0, FileRange(os::File::open(index_path)), job.workers().loop());
  copy.close();
  staging.publish([] {});
  return kept;
}

/// Returns where the old index is, or nothing if its offsets were right.
std::string repair_offsets(Job& job, const std::string& prefix) {
  const auto examined = os::status(prefix + ".idx");
  const DatasetReader reader(prefix);
  const IndexWalk walk(job, reader);
  if (!walk.find_wrong_offset()) return "";
  std::string kept = keep_old_index(job, reader.index_path());
  Staging staging(directory_of(prefix), true, job.stop());
  OutputFile& index = staging.create(file_name_of(reader.index_path()), Staging::Role::marker);
  walk.rewrite(IndexWriter(index, reader.shape(), reader.tokens()));
  index.close();
  staging.publish([&] {
    const auto now = os::status(reader.index_path());
    if (now && examined && now->identity == examined->identity) return;
    throw Error(ErrorKind::exists, "another run replaced the dataset during the repair", reader.index_path());
  });
  return kept;
}

void examine(Job& job, const VerifyOptions& options, DictionaryCache& dictionaries, Verdict& verdict) {
  const std::string& prefix = verdict.prefix;
  if (const auto raw = read_manifest(prefix);
      raw && !raw->files.contains(".idx") && !os::exists(prefix + ".idx")) {
    check_digests(job, prefix, *raw);
    verdict = {prefix, raw->sentences, raw->tokens, true};
    return;
  }
  if (options.repair && os::exists(prefix + ".idx")) verdict.old_index = repair_offsets(job, prefix);
  const StoredDataset dataset(prefix, options.dictionary, dictionaries);
  verdict.sentences = dataset.reader.sentences();
  verdict.tokens = dataset.reader.tokens();
  if (dataset.has_documents()) verdict.documents = dataset.reader.documents();
  check_dataset(job, dataset);
  verdict.digests_checked = dataset.manifest.has_value();
  if (!dataset.has_documents()) check_partners(dataset);
  if (dataset.alignments || dataset.symbols()) return;
  if (dataset.has_documents())
    return job.warn(
        {"no manifest names the tokenizer, so the ids are not checked; pass --tokenizer-model", prefix});
  if (dataset.manifest && dataset.manifest->dictionary) {
    throw Error(ErrorKind::not_found, fmt::format("the dictionary of {} is missing", prefix),
                dataset.dictionary_path);
  }
  job.warn({fmt::format("there is no {}, so the ids are not checked; pass --dict", dataset.dictionary_path),
            prefix});
}

}  // namespace

std::vector<Verdict> verify(const VerifyOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    job.begin_phase("verify");
    std::vector<Verdict> verdicts;
    DictionaryCache dictionaries;
    for (const std::string& prefix : find_datasets(options.path)) {
      try {
        examine(job, options, dictionaries, verdicts.emplace_back(Verdict{prefix}));
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::stopped || error.kind() == ErrorKind::usage) throw;
        verdicts.back().fault = error.message();
      }
    }
    if (os::is_directory(options.path)) {
      for (const std::string& stem : lost_datasets(options.path)) {
        job.warn({"this manifest's dataset is gone; if that is meant, remove the manifest too",
                  join_path(options.path, manifest_name(stem))});
      }
    }
    return verdicts;
  });
}

}  // namespace lmprep
