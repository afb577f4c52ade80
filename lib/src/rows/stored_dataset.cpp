#include "rows/stored_dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dataset/names.hpp"
#include "dataset/recorded_tokenizer.hpp"
#include "io/path.hpp"
#include "vocab/dictionary_file.hpp"
#include "vocab/task.hpp"

namespace lmprep {
namespace {

/// llm.c begins Llama's documents with the BOS. All others end or begin theirs with the EOS.
std::optional<std::uint32_t> likely_delimiter(const DatasetReader& reader,
                                              const LoadedTokenizer::Traits& traits) {
  const bool leads = reader.info().format().delimiter_leads();
  if (!leads || !traits.begin_of_text || reader.tokens() == 0) return traits.end_of_document;
  Buffer<std::uint32_t> ids;
  reader.read_ids(0, std::min<std::uint64_t>(reader.tokens(), kMiB), ids);
  const bool has_bos = std::ranges::find(ids, *traits.begin_of_text) != ids.end();
  return has_bos ? traits.begin_of_text : traits.end_of_document;
}

}  // namespace

std::shared_ptr<const Vocabulary> DictionaryCache::get(const std::string& path,
                                                       const std::vector<std::string>& extra_specials) {
  if (!last_ || key_ != std::pair(path, extra_specials)) {
    last_.reset();
    last_ = load_dictionary(path, extra_specials);
    key_ = {path, extra_specials};
  }
  return last_;
}

std::shared_ptr<const LoadedTokenizer> DictionaryCache::get_tokenizer(const std::string& path,
                                                                      const TokenizerOptions& options) {
  std::vector<std::string> key = options.tiktoken_special_tokens;
  key.insert(key.end(), {path, options.tiktoken_pattern, options.merge_file});
  if (!tokenizer_ || tokenizer_key_ != key) {
    tokenizer_ = load_tokenizer(path, options);
    tokenizer_key_ = key;
  }
  return tokenizer_;
}

const FoundTokenizer& DictionaryCache::get_recorded_tokenizer(const DatasetInfo& dataset) {
  if (recorded_digest_ != dataset.tokenizer()->digest || !recorded_.tokenizer) {
    recorded_ = find_recorded_tokenizer(*dataset.manifest, dataset.prefix);
    recorded_digest_ = dataset.tokenizer()->digest;
  }
  return recorded_;
}

void DictionaryCache::check_chosen_tokenizer(Job& job, const FoundTokenizer& chosen,
                                             const DatasetInfo& dataset) {
  const Manifest::TokenizerRecord& record = *dataset.tokenizer();
  const LoadedTokenizer::Traits& traits = chosen.tokenizer->traits();
  if (traits.decodes(record.digest) || checked_digests_.contains(record.digest)) return;
  const LoadedTokenizer* own = get_recorded_tokenizer(dataset).tokenizer.get();
  if (own == nullptr && traits.size != record.symbols) {
    throw Error(ErrorKind::data,
                fmt::format("this tokenizer has {} tokens, but {} was made with one of {}; pass that one as "
                            "--tokenizer-model",
                            traits.size, dataset.prefix, record.symbols),
                chosen.name);
  }
  if (own == nullptr) {
    warn_of_unchecked_tokenizer(job, chosen.name);
  } else if (const std::optional<std::uint32_t> id = first_different_id(*chosen.tokenizer, *own)) {
    throw Error(
        ErrorKind::data,
        fmt::format("{} was made with another tokenizer, in which the id {} is another token, so this one "
                    "would give the wrong words; leave out --tokenizer-model",
                    dataset.prefix, *id),
        chosen.name);
  }
  checked_digests_.insert(record.digest);
}

void warn_of_unchecked_tokenizer(Job& job, const std::string& chosen) {
  job.warn_once(
      {"the dataset was made with other files than these, which are gone; unless the ids are the same, "
       "these give the wrong words",
       chosen});
}

StoredDataset::StoredDataset(DatasetFiles files, const DictionaryChoice& choice, DictionaryCache& cache)
    : prefix(files.info.prefix),
      reader(std::move(files)),
      alignments(info().holds_alignments()),
      dictionary_was_chosen(!choice.dict.empty()) {
  const bool tokenizer_was_chosen = !choice.tokenizer_model.empty();
  if (has_documents() ? dictionary_was_chosen : tokenizer_was_chosen) {
    const std::string_view right_flag = has_documents() ? "--tokenizer-model" : "--dict";
    const std::string_view wrong_flag = has_documents() ? "--dict" : "--tokenizer-model";
    throw Error(ErrorKind::usage,
                fmt::format("{} takes {}, not {}", info().format().title, right_flag, wrong_flag), prefix);
  }
  if (tokenizer_was_chosen) open_chosen_tokenizer(choice.tokenizer_model, cache);
  if (!has_documents() && !alignments) open_dictionary(choice, cache);
}

void StoredDataset::open_dictionary(const DictionaryChoice& choice, DictionaryCache& cache) {
  dictionary_path =
      dictionary_was_chosen ? choice.dict : sibling_of(prefix, *dictionary_name_for(file_name_of(prefix)));
  std::vector<std::string> specials = task_named(choice.task).specials_when_loaded;
  if (manifest() && manifest()->dictionary) {
    const std::vector<std::string>& recorded = manifest()->dictionary->extra_specials;
    if (choice.task.empty()) specials = recorded;
    if (specials != recorded && !info().manifest_is_stale) {
      throw Error(ErrorKind::usage,
                  "by its manifest, the dataset has other special symbols than this task; leave out --task",
                  prefix);
    }
  }
  if (dictionary_was_chosen || os::exists(dictionary_path)) vocabulary = cache.get(dictionary_path, specials);
  reader.check_not_replaced();  // or this may be the next run's dictionary
}

void StoredDataset::open_chosen_tokenizer(const std::string& path, DictionaryCache& cache) {
  dictionary_path = path;
  const Manifest::TokenizerRecord* record = info().tokenizer();
  const TokenizerOptions options = record != nullptr ? rank_file_options(*record) : TokenizerOptions();
  tokenizer = cache.get_tokenizer(path, options);
  reader.assume_delimiter(likely_delimiter(reader, tokenizer->traits()));
}

void StoredDataset::find_tokenizer(Job& job, DictionaryCache& cache) {
  if (info().tokenizer() == nullptr || !has_documents()) return;
  if (tokenizer) return cache.check_chosen_tokenizer(job, {dictionary_path, tokenizer}, info());
  const FoundTokenizer& found = cache.get_recorded_tokenizer(info());
  tokenizer = found.tokenizer;
  dictionary_path = found.name;
}

std::optional<std::uint64_t> StoredDataset::symbols() const {
  if (vocabulary) return vocabulary->size();
  if (tokenizer) return tokenizer->traits().size;
  if (info().tokenizer() != nullptr) return info().tokenizer()->symbols;
  return std::nullopt;
}

/// Whether the chosen dictionary begins with the symbols of the one that the dataset was made with.
bool StoredDataset::extends_own_dictionary() const {
  const std::string path = sibling_of(prefix, *dictionary_name_for(file_name_of(prefix)));
  if (!os::exists(path) || digest_file(path) != manifest()->dictionary->digest) return false;
  const auto own = load_dictionary(path, vocabulary->extra_specials());
  for (TokenId id = 0; id < own->size(); ++id) {
    if (own->word(id).starts_with(kPaddingWord)) continue;
    if (id >= vocabulary->size() || vocabulary->word(id) != own->word(id)) return false;
  }
  return true;
}

void StoredDataset::check_dictionary_digest() const {
  if (!manifest() || !manifest()->dictionary || !vocabulary) return;
  if (digest_file(dictionary_path) == manifest()->dictionary->digest) return;
  if (dictionary_was_chosen && (info().manifest_is_stale || extends_own_dictionary())) return;
  throw Error(
      ErrorKind::data,
      fmt::format(
          "this is not the dictionary that {} was made with, by its manifest's digest; restore that one, "
          "or make the dataset again",
          prefix),
      dictionary_path);
}

void warn_of_unknown_delimiter(Job& job, const StoredDataset& dataset) {
  if (dataset.reader.listed_sentences() || dataset.reader.delimiter()) return;
  job.warn({fmt::format(
                "the file is read as {}, and as one document, since no manifest or --tokenizer-model names "
                "its delimiter",
                dataset.info().format().title),
            dataset.reader.data_path()});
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
                      "dictionary, or the file is damaged",
                      position, id, dataset.dictionary_path, dataset.vocabulary->size()),
          dataset.reader.data_path()};
}

}  // namespace lmprep
