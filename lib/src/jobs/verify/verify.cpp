#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "dataset/compatibility/neighbours.hpp"
#include "dataset/names.hpp"
#include "dataset/resolve/listing.hpp"
#include "dataset/resolve/resolve.hpp"
#include "dataset/view.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"
#include "jobs/verify/repair.hpp"
#include "lmprep/wording.hpp"
#include "rows/dataset_checks.hpp"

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
                fmt::format("{}, but {} has {}: the pairs are shifted",
                            counted(dataset.reader.sentences(), "sentence"), partner,
                            format_count(info->shape.sentences)),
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
  job.warn({fmt::format("{} written, but the delimiter divides the file into {}",
                        counted(written, "document was", "documents were"), format_count(found)),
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

/// Verifies the datasets of one folder, each by itself and then together.
class Verifier {
 public:
  Verifier(Job& job, const VerifyOptions& options) : job_(job), options_(options) {}

  void verify_each(const std::vector<std::string>& prefixes) {
    for (const std::string& prefix : prefixes) {
      places_[prefix] = verdicts_.size();
      Verdict& verdict = verdicts_.emplace_back(Verdict{prefix});
      judge(verdict, [&] {
        if (!verify_raw_text(job_, verdict)) verify_dataset(verdict);
      });
    }
  }

  /// The fault of a whole goes to its first sound shard.
  void verify_whole(const DatasetPaths& whole) {
    if (!whole.is_in_shards && !whole.fault) return;
    std::vector<Verdict*> sound;
    for (const DatasetPaths::Side& side : whole.sides) {
      for (const std::string& shard : side.shards) {
        const auto place = places_.find(shard);
        if (place == places_.end()) continue;
        if (!verdicts_[place->second].fault) {
          sound.push_back(&verdicts_[place->second]);
        } else if (!whole.fault) {
          return;  // opening the whole would only repeat that fault
        }
      }
    }
    if (!sound.empty()) judge(*sound.front(), [&] { open_dataset(whole); });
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
  void verify_dataset(Verdict& verdict) {
    StoredDataset dataset(verdict.prefix, options_.dictionary, dictionaries_);
    if (dataset.tokenizer) dataset.find_tokenizer(job_, dictionaries_);
    verdict.sentences = count_sentences(job_, dataset.reader);
    verdict.documents = count_documents(dataset.reader, verdict.sentences);
    verdict.tokens = dataset.reader.tokens();

    const auto check_own_tags = [&] {
      check_tags(job_, dataset.info(),
                 dataset.reader.lists_documents() ? dataset.reader.documents() : verdict.sentences);
    };
    if (options_.repair) {
      check_own_tags();  // first, since a repair replaces the dataset that is open
      verdict.old_index = repair_offsets(job_, dataset).value_or("");
    }
    if (verdict.old_index.empty()) check_dataset(job_, dataset);
    if (!options_.repair) check_own_tags();
    verdict.digests_checked = dataset.manifest().has_value();
    if (!dataset.has_documents()) check_partners(dataset);
    check_ids_were_bounded(job_, dataset);
    warn_of_unknown_delimiter(job_, dataset);
    warn_of_inner_delimiters(job_, dataset, verdict.sentences);
    if (verdict.tokens == 0)
      job_.warn({"the dataset has no tokens, and trainers cannot map an empty file", dataset.prefix});

    if (dataset.manifest())
      manifests_[sibling_of(dataset.prefix, "")][file_name_of(dataset.prefix)] = *dataset.manifest();
  }

  Job& job_;
  const VerifyOptions& options_;
  DictionaryCache dictionaries_;
  std::vector<Verdict> verdicts_;
  /// Of the sound datasets, by folder and stem.
  std::map<std::string, std::map<std::string, Manifest>> manifests_;
  /// By prefix, the number of its verdict.
  std::map<std::string, std::size_t> places_;
};

}  // namespace

std::vector<Verdict> verify(const VerifyOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    if (options.repair) {
      // A killed repair may have moved the index aside. The path names a folder, or a dataset in one.
      Staging::recover(options.path, job.stop());
      Staging::recover(directory_of(options.path), job.stop());
    }
    job.begin_phase("verify");
    Verifier verifier(job, options);
    const std::vector<DatasetPaths> found = find_datasets(options.path);
    verifier.verify_each(shards_with_files(found, options.path));
    for (const DatasetPaths& whole : found) verifier.verify_whole(whole);
    verifier.compare_neighbours();
    verifier.warn_of_lost_datasets();
    return verifier.verdicts();
  });
}

}  // namespace lmprep
