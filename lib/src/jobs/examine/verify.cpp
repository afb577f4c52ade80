#include <fmt/core.h>

#include <map>
#include <set>

#include "dataset/compatibility/check.hpp"
#include "dataset/compatibility/neighbours.hpp"
#include "dataset/names.hpp"
#include "dataset/series.hpp"
#include "io/path.hpp"
#include "jobs/examine/repair.hpp"
#include "store/dataset_checks.hpp"

namespace lmprep {
namespace {

/// The datasets that must have as many sentences: a pair's other side, or the texts of alignments.
std::vector<std::string> partners_of(const std::string& prefix) {
  const std::string stem = file_name_of(prefix);
  if (const auto pair = parse_pair_name(stem)) return {sibling_of(prefix, pair->other_stem())};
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
    // It may be absent, as after --only-source, or have a fault of its own.
    const std::optional<DatasetInfo> info = info_unless_damaged(partner);
    if (!info || info->shape.sentences == dataset.reader.sentences()) continue;
    throw Error(ErrorKind::data,
                fmt::format("{} sentence(s), but {} has {}: the pairs are shifted",
                            dataset.reader.sentences(), partner, info->shape.sentences),
                dataset.prefix);
  }
}

/// Throws or warns if nothing told how many symbols there are.
void check_ids_were_bounded(Job& job, const StoredDataset& dataset) {
  if (dataset.alignments || dataset.symbols()) return;
  if (dataset.has_documents()) {
    return job.warn({"no manifest names the tokenizer, so the ids are not checked; pass --tokenizer-model",
                     dataset.prefix});
  }
  if (dataset.manifest() && dataset.manifest()->dictionary) {
    throw Error(ErrorKind::not_found, fmt::format("the dictionary of {} is missing", dataset.prefix),
                dataset.dictionary_path);
  }
  job.warn({fmt::format("there is no {}, so the ids are not checked; pass --dict", dataset.dictionary_path),
            dataset.prefix});
}

/// A delimiter that is an ordinary token can occur within a text.
void warn_of_inner_delimiters(Job& job, const StoredDataset& dataset, std::uint64_t found) {
  const std::uint64_t written = dataset.manifest() ? dataset.manifest()->sentences : 0;
  if (dataset.reader.listed_sentences() || written == 0 || written == found) return;
  job.warn(
      {fmt::format("{} document(s) were written, but the delimiter divides the file into {}", written, found),
       dataset.reader.data_path()});
}

/// Returns whether the dataset is a raw text, of which only the digest can be checked.
bool verify_raw_text(Job& job, Verdict& verdict) {
  if (has_bin_or_index(verdict.prefix)) return false;
  const std::optional<Manifest> manifest = read_manifest(verdict.prefix);
  if (!manifest || !manifest->files.contains("")) return false;
  check_digests(job, verdict.prefix, *manifest);
  verdict.sentences = manifest->sentences;
  verdict.tokens = manifest->tokens;
  verdict.digests_checked = true;
  return true;
}

/// Runs a check, and makes what it throws the verdict's fault, unless that has one.
template <class Check>
void judge(Verdict& verdict, Check check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::stopped || error.kind() == ErrorKind::usage) throw;
    if (!verdict.fault) verdict.fault = error.message();
  }
}

/// The prefix of the whole of which this dataset is a shard, if its manifest shows that there is one.
std::optional<std::string> whole_of(const DatasetInfo& dataset) {
  const Manifest* manifest = dataset.record();
  if (manifest == nullptr) return std::nullopt;
  const Family& family = dataset.family();
  if (manifest->command != kKeptShardCommand && !family.is_cut()) return std::nullopt;
  const std::string stem = file_name_of(dataset.prefix);
  if (const auto shard = family.parse_shard(stem)) return sibling_of(dataset.prefix, shard->stem);
  if (family.has_documents()) return std::nullopt;  // it has been renamed
  if (!manifest->shard) return dataset.prefix;
  const bool has_its_name = family.shard_stem(manifest->shard->stem, manifest->shard->number) == stem;
  if (!has_its_name) return std::nullopt;
  return sibling_of(dataset.prefix, manifest->shard->stem);
}

/// Throws if a shard is missing, or does not belong with the others.
void check_whole(const std::string& whole, const Family& family) {
  CompatibilityCheck compatibility(Use::read_as_one, [](const Message& /*given for the neighbours*/) {});
  for (const std::string& prefix :
       family.has_documents() ? shards_of(whole, family) : with_later_shards(whole)) {
    if (!has_files(prefix)) throw Error(ErrorKind::not_found, "the first shard is missing", prefix);
    if (const auto info = info_unless_damaged(prefix)) compatibility.add(*info);
  }
}

/// Verifies the datasets of one folder, each by itself and then together.
class Verifier {
 public:
  Verifier(Job& job, const VerifyOptions& options) : job_(job), options_(options) {}

  void verify_each(const std::vector<std::string>& prefixes) {
    for (const std::string& prefix : prefixes) {
      Verdict& verdict = verdicts_.emplace_back(Verdict{prefix});
      judge(verdict, [&] {
        if (!verify_raw_text(job_, verdict)) verify_dataset(verdict);
      });
    }
  }

  void verify_wholes() {
    for (const auto& entry : wholes_) {
      const Whole& whole = entry.first;
      Verdict& verdict = verdicts_[entry.second];
      // One shard that was asked for by its own name answers only for itself.
      const bool asked_alone = verdict.prefix != whole.first && options_.path.starts_with(verdict.prefix);
      if (!asked_alone) judge(verdict, [&] { check_whole(whole.first, *whole.second); });
    }
  }

  void compare_neighbours() {
    for (const auto& folder : manifests_) {
      judge(verdicts_.back(),
            [&] { compare_with_neighbours(folder.first, folder.second, {}, job_.warner()); });
    }
  }

  void warn_of_lost_datasets() const {
    if (!os::is_directory(options_.path)) return;
    for (const std::string& stem : lost_datasets(options_.path)) {
      job_.warn({"this manifest's dataset is gone; if that is meant, remove the manifest too",
                 join_path(options_.path, manifest_name(stem))});
    }
  }

  const std::vector<Verdict>& verdicts() const { return verdicts_; }

 private:
  using Whole = std::pair<std::string, const Family*>;

  void verify_dataset(Verdict& verdict) {
    StoredDataset dataset(verdict.prefix, options_.dictionary, dictionaries_);
    if (dataset.tokenizer) dataset.find_tokenizer(job_, dictionaries_);
    verdict.sentences = count_sentences(job_, dataset.reader);
    verdict.documents = count_documents(dataset.reader, verdict.sentences);
    verdict.tokens = dataset.reader.tokens();

    if (options_.repair) verdict.old_index = repair_offsets(job_, dataset).value_or("");
    if (verdict.old_index.empty()) check_dataset(job_, dataset);
    verdict.digests_checked = dataset.manifest().has_value();
    if (!dataset.has_documents()) check_partners(dataset);
    check_ids_were_bounded(job_, dataset);
    warn_of_unknown_delimiter(job_, dataset);
    warn_of_inner_delimiters(job_, dataset, verdict.sentences);
    if (verdict.tokens == 0)
      job_.warn({"the dataset has no tokens, and trainers cannot map an empty file", dataset.prefix});

    if (dataset.manifest())
      manifests_[sibling_of(dataset.prefix, "")][file_name_of(dataset.prefix)] = *dataset.manifest();
    if (const auto whole = whole_of(dataset.info()))
      wholes_.try_emplace({*whole, &dataset.info().family()}, verdicts_.size() - 1);
  }

  Job& job_;
  const VerifyOptions& options_;
  DictionaryCache dictionaries_;
  std::vector<Verdict> verdicts_;
  /// Of the sound datasets, by folder and stem.
  std::map<std::string, std::map<std::string, Manifest>> manifests_;
  /// For each dataset in shards, the verdict of its first sound shard, which takes the whole's fault.
  std::map<Whole, std::size_t> wholes_;
};

}  // namespace

std::vector<Verdict> verify(const VerifyOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    job.begin_phase("verify");
    Verifier verifier(job, options);
    verifier.verify_each(find_datasets(options.path));
    verifier.verify_wholes();
    verifier.compare_neighbours();
    verifier.warn_of_lost_datasets();
    return verifier.verdicts();
  });
}

}  // namespace lmprep
