#include "store/output_set.hpp"

#include <fmt/core.h>

#include "base/require.hpp"
#include "base/strings.hpp"
#include "dataset/compatibility/neighbours.hpp"
#include "dataset/files.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {
namespace {

using Role = Staging::Role;

/// Whether the file differs from `vocabulary` in nothing but its spelling: line ends, tabs, a mark.
bool spells(const std::string& path, const Vocabulary& vocabulary) {
  try {
    const auto old = load_dictionary(path, vocabulary.extra_specials());
    if (!same_symbols(*old, vocabulary)) return false;
    for (auto id = static_cast<TokenId>(old->specials()); id < old->size(); ++id) {
      if (old->count(id) != vocabulary.count(id)) return false;
    }
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    return false;
  }
}

/// A tokenizer's documents use no dictionary.
bool has_documents(const std::string& prefix) {
  const std::optional<DatasetInfo> info = info_unless_damaged(prefix);
  return info && info->family().has_documents();
}

}  // namespace

void StagedDataset::close() const {
  bin.close();
  index.close();
  for (const auto& [column, file] : columns) file->close();
}

std::map<std::string, Digest> StagedDataset::digests() const {
  std::map<std::string, Digest> all = {{".bin", bin.digest()}, {".idx", index.digest()}};
  for (const auto& [column, file] : columns) all[std::string(kColumnTraits[column].suffix)] = file->digest();
  return all;
}

OutputSet::OutputSet(Job& job, const std::string& directory, Policy policy)
    : job_(job), policy_(policy), staging_(directory, policy.sync, job.stop()) {}

std::string OutputSet::path_of(const std::string& name) const {
  return join_path(staging_.destination(), name);
}

void OutputSet::refuse_existing(const std::string& name) const {
  if (policy_.overwrite || !os::exists(path_of(name))) return;
  throw Error(
      ErrorKind::exists,
      "another file of this name exists; pass --overwrite to replace it, or choose another destination",
      path_of(name));
}

Manifest::DictionaryRecord OutputSet::add_dictionary(const std::string& name, const Vocabulary& vocabulary,
                                                     bool built) {
  OutputFile& file = staging_.create(name, Role::content);
  write_dictionary(vocabulary, !policy_.exact_fairseq, file, job_.workers().loop());
  dictionaries_.push_back({name, vocabulary, file.digest(), built});
  // Now, to fail early, and again when publishing. Under the lock, so as not to see half of another run.
  staging_.with_lock([&] { check_dictionary(dictionaries_.back(), true); });
  return {file.digest(), vocabulary.size(), vocabulary.extra_specials()};
}

Manifest::DictionaryRecord OutputSet::adopt_dictionary(const std::string& name,
                                                       const Vocabulary& vocabulary) {
  const std::string path = path_of(name);
  if (!os::exists(path)) return add_dictionary(name, vocabulary, true);
  const Digest digest = digest_file(path);
  if (!same_symbols(*load_dictionary(path, vocabulary.extra_specials()), vocabulary))
    return add_dictionary(name, vocabulary, true);
  dictionaries_.push_back({name, vocabulary, digest, false, false});
  return {digest, vocabulary.size(), vocabulary.extra_specials()};
}

void OutputSet::retire_dataset(const std::string& stem, const Manifest& proof) {
  expect_dataset(stem);
  staging_.retire(manifest_name(stem), Role::content);
  for (const auto& [suffix, digest] : proof.files) {
    const bool is_marker =
        proof.is_flat() ? file_suffixes().contains(suffix) : suffix == ".idx" || suffix.empty();
    staging_.retire(stem + suffix, is_marker ? Role::marker : Role::content);
  }
}

StagedDataset OutputSet::add_part(const std::string& stem) {
  return {staging_.create(stem + ".bin", Role::scratch), staging_.create(stem + ".idx", Role::scratch)};
}

StagedDataset OutputSet::add_dataset(const std::string& stem) {
  return {staging_.create(stem + ".bin", Role::content), staging_.create(stem + ".idx", Role::marker)};
}

StagedDataset OutputSet::add_dataset(const std::string& stem, const Family& family, const Columns& columns) {
  StagedDataset dataset = add_dataset(stem);
  for (const Column column : columns) dataset.columns[column] = &add_column(stem, family, column);
  return dataset;
}

OutputFile& OutputSet::add_column(const std::string& stem, const Family& family, Column column) {
  const std::string suffix = family.suffix_of(column);
  require(!suffix.empty(), fmt::format("{} cannot hold a {}", family.title, kColumnTraits[column].title));
  return staging_.create(stem + suffix, Role::content);
}

void OutputSet::add_manifest(const std::string& stem, const Manifest& manifest) {
  for (const std::string& suffix : column_suffixes()) {
    const bool is_left_over = !manifest.files.contains(suffix) && os::exists(path_of(stem + suffix));
    if (is_left_over && has_files(path_of(stem))) staging_.retire(stem + suffix, Role::content);
  }
  staging_.create_with(manifest_name(stem), Role::content, to_json(manifest));
  expect_dataset(stem);
  if (!manifest.shard || manifest.shard->number == 0) manifests_[stem] = manifest;
}

std::vector<std::string> OutputSet::bystanders_of(const std::string& dictionary_name) const {
  std::vector<std::string> stems = stems_in(staging_.destination());
  std::erase_if(stems, [&](const std::string& stem) {
    return replaced_.contains(stem) || dictionary_name_for(stem) != dictionary_name ||
           has_documents(path_of(stem));
  });
  return stems;
}

bool OutputSet::check_dictionary(const StagedDictionary& dictionary, bool warn) const {
  const std::string path = path_of(dictionary.name);
  const auto old = os::status(path);
  if (old && old->size == dictionary.digest.bytes && digest_file(path) == dictionary.digest) return true;
  if (!dictionary.staged)
    throw Error(ErrorKind::exists, "another run changed the dictionary meanwhile", path);
  if (dictionary.built) refuse_existing(dictionary.name);
  if (policy_.exact_fairseq) return false;

  std::vector<std::string> stranded;
  std::vector<std::string> unknown;
  const std::vector<std::string> bystanders = bystanders_of(dictionary.name);
  const bool respelled = old && !bystanders.empty() && spells(path, dictionary.vocabulary);
  for (const std::string& stem : bystanders) {
    // Without the old dictionary, only a manifest can tell.
    const auto manifest = old ? std::nullopt : read_manifest(path_of(stem));
    const bool recorded = manifest && manifest->dictionary;
    if (respelled || (recorded && manifest->dictionary->digest == dictionary.digest)) continue;
    if (old || recorded) {
      stranded.push_back(stem);
    } else {
      unknown.push_back(stem);
    }
  }
  if (!stranded.empty()) {
    throw Error(
        ErrorKind::exists,
        fmt::format("the run would change this dictionary under datasets that it does not replace ({}); "
                    "remove them, make them in this run too, or choose another destination",
                    list_some(stranded)),
        path);
  }
  if (warn && !unknown.empty()) {
    job_.warn(
        {fmt::format("the folder holds datasets without their dictionary ({}); remove them unless this is it",
                     list_some(unknown)),
         path});
  }
  return false;
}

// Megatron finds its cached indices by the dataset's path, whatever the dataset now holds.
void OutputSet::warn_of_stale_caches() const {
  for (const std::string& stem : replaced_) {
    const std::string cache = join_path(path_of(stem), "cache");
    if (!os::is_directory(cache)) continue;
    job_.warn({"Megatron would use this cache of the earlier dataset for the new one; remove it", cache});
  }
}

void OutputSet::publish(const std::function<void()>& check) {
  job_.begin_phase("publish");
  warn_of_stale_caches();
  if (!manifests_.empty())
    compare_with_neighbours(staging_.destination(), manifests_, replaced_, job_.warner());
  staging_.publish([&] {
    if (check) check();
    for (const StagedDictionary& dictionary : dictionaries_) {
      if (check_dictionary(dictionary, false)) staging_.withdraw(dictionary.name);
    }
  });
}

}  // namespace lmprep
