#include "store/stored_dataset.hpp"

#include <fmt/core.h>

#include <set>

#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"
#include "vocab/dictionary_file.hpp"
#include "vocab/task.hpp"

namespace lmprep {
namespace {

std::vector<std::string> stems_with_manifests(const std::string& directory) {
  const std::string hidden = join_path(directory, kHiddenFolder);
  return os::exists(hidden) ? stems_in(hidden, ".json") : std::vector<std::string>();
}

bool has_data(const std::string& directory, const std::string& stem) {
  return os::exists(join_path(directory, stem)) || os::exists(join_path(directory, stem + ".bin"));
}

std::set<std::string> stems_of_datasets(const std::string& directory) {
  std::set<std::string> stems;
  for (const std::string& stem : stems_in(directory)) stems.insert(stem);
  for (const std::string& stem : stems_in(directory, ".bin")) {
    if (stem.starts_with("train") || stem.starts_with("valid") || stem.starts_with("test") ||
        stem.ends_with("_document"))
      stems.insert(stem);
  }
  for (const std::string& stem : stems_with_manifests(directory)) {
    if (has_data(directory, stem)) stems.insert(stem);
  }
  return stems;
}

DatasetReader open_reader(const std::string& prefix) {
  if (os::exists(prefix + ".idx")) return DatasetReader(prefix);
  if (const auto manifest = read_manifest(prefix); manifest && manifest->is_flat())
    throw Error(ErrorKind::data, "this is a flat file, which has no index; only 'lmprep verify' reads it",
                prefix + ".bin");
  if (!os::exists(prefix + ".bin"))
    throw Error(ErrorKind::data, "this is a raw text, which has no ids", prefix);
  throw Error(ErrorKind::not_found,
              "the index is missing beside its .bin; unless that is a flat file, a run was interrupted: make "
              "it again",
              prefix + ".idx");
}

}  // namespace

std::vector<std::string> find_datasets(const std::string& path) {
  if (os::exists(path + ".idx")) return {path};
  const auto status = os::status(path);
  const bool whole_directory = status && status->type == os::FileType::directory;
  if (!whole_directory && status && (path.ends_with(".idx") || path.ends_with(".bin")))
    return {path.substr(0, path.size() - 4)};

  const std::string name = whole_directory ? "" : file_name_of(path);
  const std::string directory = whole_directory ? path : path.substr(0, path.size() - name.size());
  std::vector<std::string> prefixes;
  std::vector<std::string> near;
  if (os::exists(join_path(directory, "."))) {
    for (const std::string& stem : stems_of_datasets(join_path(directory, "."))) {
      if (whole_directory || stem == name || stem.starts_with(name + "."))
        prefixes.push_back(join_path(directory, stem));
      if (stem.starts_with(name)) near.push_back(join_path(directory, stem));
    }
  }
  if (!prefixes.empty()) return prefixes;
  if (!near.empty()) throw Error(ErrorKind::not_found, "no such dataset; there is " + list_some(near), path);
  throw Error(
      ErrorKind::not_found,
      whole_directory ? "the directory holds no dataset (.bin with .idx)" : "no such dataset or directory",
      path);
}

std::vector<std::string> lost_datasets(const std::string& directory) {
  std::vector<std::string> stems = stems_with_manifests(directory);
  std::erase_if(stems, [&](const std::string& stem) { return has_data(directory, stem); });
  return stems;
}

std::string find_dataset(const std::string& path) {
  const std::vector<std::string> prefixes = find_datasets(path);
  if (prefixes.size() == 1) return prefixes[0];
  throw Error(ErrorKind::usage, "name one dataset: " + list_some(prefixes), path);
}

std::shared_ptr<const Vocabulary> DictionaryCache::get(const std::string& path,
                                                       const std::vector<std::string>& extra_specials) {
  if (!last_ || key_ != std::pair(path, extra_specials)) {
    last_.reset();
    last_ = load_dictionary(path, extra_specials);
    key_ = {path, extra_specials};
  }
  return last_;
}

StoredDataset::StoredDataset(const std::string& prefix, const DictionaryChoice& choice,
                             DictionaryCache& cache)
    : prefix(prefix),
      reader(open_reader(prefix)),
      manifest(read_manifest(prefix)),
      alignments(!has_documents() && is_alignment_stem(file_name_of(prefix))),
      dictionary_was_chosen(!choice.dict.empty()) {
  if (has_documents() ? dictionary_was_chosen : !choice.tokenizer_model.empty())
    throw Error(ErrorKind::usage, "Megatron's layout takes --tokenizer-model, and fairseq's take --dict",
                prefix);
  if (!choice.tokenizer_model.empty()) tokenizer = load_tokenizer(dictionary_path = choice.tokenizer_model);
  if (alignments || has_documents()) return;
  dictionary_path =
      dictionary_was_chosen ? choice.dict : sibling_of(prefix, *dictionary_name_for(file_name_of(prefix)));
  std::vector<std::string> specials = task_named(choice.task).specials_when_loaded;
  if (choice.task.empty() && manifest && manifest->dictionary)
    specials = manifest->dictionary->extra_specials;
  if (dictionary_was_chosen || os::exists(dictionary_path)) vocabulary = cache.get(dictionary_path, specials);
}

const Manifest::TokenizerRecord* StoredDataset::tokenizer_record() const {
  return manifest && manifest->tokenizer ? &*manifest->tokenizer : nullptr;
}

void StoredDataset::find_tokenizer() {
  const Manifest::TokenizerRecord* record = tokenizer_record();
  if (tokenizer || record == nullptr || record->path.empty()) return;
  try {
    auto found = load_tokenizer(record->path);
    if (found->traits().digest != record->digest) return;
    tokenizer = std::move(found);
    dictionary_path = record->path;
  } catch (const Error&) {  // the path may have been relative to another folder, or of another machine
    return;
  }
}

std::optional<std::uint64_t> StoredDataset::symbols() const {
  if (vocabulary) return vocabulary->size();
  if (tokenizer) return tokenizer->traits().size;
  return tokenizer_record() != nullptr ? std::optional(tokenizer_record()->symbols) : std::nullopt;
}

void StoredDataset::check_dictionary_digest(Job& job) const {
  const Manifest::TokenizerRecord* record = tokenizer_record();
  // Digests would tell a tokenizer's file from its folder.
  if (tokenizer && record != nullptr && record->symbols != tokenizer->traits().size)
    job.warn({fmt::format("{} was made with a tokenizer of another size", prefix), dictionary_path});
  if (!manifest || !manifest->dictionary || !vocabulary) return;
  if (digest_file(dictionary_path) == manifest->dictionary->digest) return;
  if (dictionary_was_chosen)
    return job.warn({fmt::format("{} was made with another dictionary, by its manifest's digest", prefix),
                     dictionary_path});
  throw Error(
      ErrorKind::data,
      fmt::format(
          "this is not the dictionary that {} was made with, by its manifest's digest; restore that one, "
          "or make the dataset again",
          prefix),
      dictionary_path);
}

Error id_out_of_range_error(const StoredDataset& dataset, std::uint64_t position, std::uint32_t id) {
  if (id == kImpossibleId || !dataset.symbols()) {
    return {ErrorKind::data,
            fmt::format("token {} is negative or too large to be an id; the file is damaged", position),
            dataset.reader.data_path()};
  }
  if (dataset.has_documents()) {
    return {
        ErrorKind::data,
        fmt::format("token {} has the id {}, but the tokenizer has only {} tokens; it is another tokenizer, "
                    "or the file is damaged",
                    position, id, *dataset.symbols()),
        dataset.reader.data_path()};
  }
  return {ErrorKind::data,
          fmt::format("token {} has the id {}, but the dictionary {} has only {} symbols; it is another "
                      "dictionary, or the "
                      "file is damaged",
                      position, id, dataset.dictionary_path, dataset.vocabulary->size()),
          dataset.reader.data_path()};
}

}  // namespace lmprep
