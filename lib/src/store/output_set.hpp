#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "dataset/family.hpp"
#include "dataset/manifest.hpp"
#include "io/staging.hpp"
#include "run/job.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// A dataset's files while they are staged.
struct StagedDataset {
  OutputFile& bin;
  OutputFile& index;
  std::map<Column, OutputFile*> columns = {};

  void close() const;
  /// After close(), for the manifest.
  std::map<std::string, Digest> digests() const;
};

/// A folder of datasets that other runs may share. It stages one run's outputs, and publishes them
/// only if no dataset would then sit beside a dictionary that it was not made with.
class OutputSet {
 public:
  struct Policy {
    bool overwrite = false;
    bool sync = false;
    /// As fairseq: changes dictionaries under other datasets, and drops `#fairseq:overwrite`.
    bool exact_fairseq = false;
  };

  OutputSet(Job& job, const std::string& directory, Policy policy);

  const Policy& policy() const { return policy_; }
  Staging& staging() { return staging_; }
  const std::string& directory() const { return staging_.destination(); }
  std::string path_of(const std::string& name) const;

  /// Throws if the file exists, unless the policy is to overwrite.
  void refuse_existing(const std::string& name) const;
  /// Announces a dataset that this run will replace. Call it before add_dictionary().
  void expect_dataset(const std::string& stem) { replaced_.insert(stem); }

  /// Announces a dataset that this run will remove, with the files that its `proof_of_origin()` lists. Call
  /// it before add_dictionary().
  void retire_dataset(const std::string& stem, const Manifest& proof);

  /// Stages a dictionary and checks it against the folder. One that is `built` needs the policy's
  /// leave to replace another. `vocabulary` must live until publish().
  Manifest::DictionaryRecord add_dictionary(const std::string& name, const Vocabulary& vocabulary,
                                            bool built);
  /// As add_dictionary(), but content with the folder's own if that gives the same ids.
  Manifest::DictionaryRecord adopt_dictionary(const std::string& name, const Vocabulary& vocabulary);
  /// A `.bin` and an `.idx` that are not published unless they are adopted.
  StagedDataset add_part(const std::string& stem);
  StagedDataset add_dataset(const std::string& stem);
  StagedDataset add_dataset(const std::string& stem, const Family& family, const Columns& columns);
  /// Throws if the family cannot hold it.
  OutputFile& add_column(const std::string& stem, const Family& family, Column column);
  /// Also retires the columns of the dataset that is replaced, unless the manifest lists new ones.
  void add_manifest(const std::string& stem, const Manifest& manifest);

  /// `check` runs under the folder's lock, and may throw.
  void publish(const std::function<void()>& check = {});

 private:
  struct StagedDictionary {
    std::string name;
    const Vocabulary& vocabulary;
    Digest digest;
    bool built;
    bool staged = true;  ///< If not, the run relies on the file that is there.
  };

  void warn_of_stale_caches() const;
  /// Returns whether the folder holds this very dictionary already.
  bool check_dictionary(const StagedDictionary& dictionary, bool warn) const;
  std::vector<std::string> bystanders_of(const std::string& dictionary_name) const;

  Job& job_;
  Policy policy_;
  Staging staging_;
  std::set<std::string> replaced_;
  /// Of the staged datasets, with the first shard standing for all.
  std::map<std::string, Manifest> manifests_;
  std::deque<StagedDictionary> dictionaries_;
};

}  // namespace lmprep
