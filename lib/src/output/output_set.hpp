#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "dataset/manifest.hpp"
#include "io/input.hpp"
#include "io/staging.hpp"
#include "output/output_plan.hpp"
#include "run/job.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

struct Leftover;

/// A part's files while they are written.
struct StagedPart {
  OutputFile& bin;
  OutputFile& index;
  std::map<Column, OutputFile*> columns = {};

  void close() const;
  /// After close().
  EncodedPart encoded(TextStats stats) const;
};

using FileIdentities = std::set<decltype(os::Status::identity)>;

FileIdentities identities_of(const Input& input);
void list_inputs(const Input& input, Manifest& manifest);

/// All that one run puts into a folder that other runs may share, and all that it takes away there.
///
/// A job *claims* its outputs before it does any work, *stages* them when it has their content, and then
/// *publishes* them all at once. The same rules are applied to the claims twice: at the start, to fail early,
/// and under the folder's lock, where they decide. After that, the folder holds no dataset beside a
/// dictionary that it was not made with, and nothing of an earlier run that a trainer would take for part of
/// this one.
///
/// Not thread-safe. Names are those of Staging.
class OutputSet {
 public:
  struct Policy {
    bool overwrite = false;
    bool sync = false;
    /// As fairseq: changes dictionaries under other datasets, and drops `#fairseq:overwrite`.
    bool exact_fairseq = false;
    /// As fairseq too: only a dictionary needs `overwrite`.
    bool replaces_datasets = false;
    /// The files are a task's, and can be made again.
    bool is_scratch = false;
  };

  OutputSet(Job& job, const std::string& directory, Policy policy);

  const Policy& policy() const { return policy_; }
  Staging& staging() { return staging_; }
  const std::string& directory() const { return staging_.destination(); }
  std::string path_of(const std::string& name) const { return staging_.path_of(name); }

  /// No later claim may replace one of these, even with --overwrite: a second attempt at the job would start
  /// from the first one's result.
  void protect(FileIdentities inputs) { inputs_ = std::move(inputs); }
  /// Throws if the datasets could not be published as things stand. Call it before add_dictionary().
  void claim(std::span<const OutputSpec> specs);
  void claim(const OutputSpec& spec) { claim({&spec, 1}); }
  /// The same for a file that is no dataset.
  void claim_file(const std::string& name);
  /// Throws if the file exists now, unless the policy is to overwrite.
  void refuse_existing(const std::string& name) const;

  /// Stages a dictionary and checks it against the folder. One that is `built` needs the policy's
  /// leave to replace another. `vocabulary` must live until publish().
  Manifest::DictionaryRecord add_dictionary(const std::string& name, const Vocabulary& vocabulary,
                                            bool built);
  /// As add_dictionary(), but content with the folder's own if that gives the same ids.
  Manifest::DictionaryRecord adopt_dictionary(const std::string& name, const Vocabulary& vocabulary);

  /// A `.bin` and an `.idx` that are not published unless a plan takes them as they are.
  StagedPart add_part(const std::string& stem);
  /// Stages the files of a dataset, each shard with a manifest that adds its own figures to `manifest`.
  void stage(OutputPlan& output, Manifest manifest);
  /// Stages a claimed file. `file` stays as it is, unless it is one of this run's scratch files.
  void stage_file(const std::string& name, const ExistingFile& file);
  /// For a dataset whose files the caller has staged itself.
  void add_manifest(const std::string& stem, const Manifest& manifest);

  /// `check` runs last under the folder's lock, and may throw.
  void publish(const std::function<void()>& check = {});

 private:
  struct StagedDictionary {
    std::string name;
    const Vocabulary& vocabulary;
    Digest digest;
    bool built;
    bool staged = true;  ///< If not, the run relies on the file that is there.
  };

  struct Claim {
    OutputSpec spec;
    /// Until the dataset is staged, only the first is known.
    std::vector<std::string> stems;
  };
  enum class Time { before_work, publishing };

  void settle_under_lock();
  void make_room(const Claim& claim, Time time);
  /// Returns whether it goes.
  bool settle(const Leftover& leftover, const OutputSpec& spec, Time time);
  void retire_dataset(const std::string& stem, const Manifest& proof);
  void retire_old_columns();
  void remove_trainers_caches(const OutputSpec& spec, const std::set<std::string>& stems, Time time);
  void refuse_input(const std::string& name) const;
  /// For a dataset's file.
  void check_replacing(const std::string& name) const;

  /// Returns whether the folder holds this very dictionary already.
  bool check_dictionary(const StagedDictionary& dictionary, bool warn) const;
  std::vector<std::string> bystanders_of(const std::string& dictionary_name) const;

  Job& job_;
  Policy policy_;
  Staging staging_;
  FileIdentities inputs_;
  std::map<std::string, Claim> claims_;  ///< By the stem of the whole.
  std::set<std::string> claimed_files_;
  std::set<std::string> staged_stems_;
  /// The stems that the run writes or removes, as far as that is known.
  std::set<std::string> replaced_;
  /// Of the staged datasets, with the first shard standing for all.
  std::map<std::string, Manifest> manifests_;
  std::deque<StagedDictionary> dictionaries_;
};

}  // namespace lmprep
