// How OutputSet keeps each dataset beside the dictionary that it was made with.
#include <fmt/core.h>

#include "base/strings.hpp"
#include "dataset/files.hpp"
#include "dataset/names.hpp"
#include "output/output_set.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {
namespace {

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
  return info && info->format().has_documents();
}

}  // namespace

Manifest::DictionaryRecord OutputSet::add_dictionary(const std::string& name, const Vocabulary& vocabulary,
                                                     bool built) {
  OutputFile& file = staging_.create(name, Staging::Role::content);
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

}  // namespace lmprep
