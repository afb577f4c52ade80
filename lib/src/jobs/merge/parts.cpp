#include "jobs/merge/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/hash.hpp"
#include "dataset/history.hpp"
#include "dataset/view.hpp"
#include "rows/dataset_checks.hpp"

namespace lmprep {
namespace {

/// Stands for a part in later merges: its name, with its digest or else its size.
std::uint64_t key_of_part(const StoredDataset& part) {
  const std::string name = std::filesystem::path(part.prefix).lexically_normal();
  const std::string suffix(part.info().format().data_suffix);
  const std::uint64_t content =
      part.manifest() ? part.manifest()->files.at(suffix).hash : part.reader.data().size();
  return hash_block(name, content);
}

EncodedPart files_of(const StoredDataset& part) {
  const DatasetReader& reader = part.reader;
  EncodedPart files{
      .stats = {.lines = reader.sentences(), .tokens = reader.tokens(), .documents = reader.documents()},
      .bin = {reader.data_path(), {reader.data().size()}},
      .index = {reader.index_path(), {reader.index()->size()}},
      .is_input = true,
      .input_tags = std::make_shared<const ShardTags>(part.info())};
  if (part.manifest()) files.stats.replaced = part.manifest()->replaced;
  for (const Column column : reader.info().columns)
    files.columns[column] = {part.prefix + reader.info().format().suffix_of(column), {reader.tokens()}};
  return files;
}

void warn_of_unknown_ids(Job& job, const StoredDataset& part) {
  if (part.alignments || part.symbols() || (part.manifest() && part.manifest()->dictionary)) return;
  const std::string cause =
      part.has_documents() ? "no manifest names its tokenizer" : "there is no " + part.dictionary_path;
  job.warn({cause + ", so nothing shows that its ids mean the same", part.prefix});
}

}  // namespace

MergeParts::MergeParts(Job& job, const std::vector<std::string>& paths, const std::string& output)
    : compatibility_(Use::written_as_one, job.warner()) {
  DictionaryCache dictionaries;
  for (const DatasetView& dataset : open_datasets(paths)) {
    add_to_history(dataset, 0, merged_.history);
    std::uint64_t tokens = 0;
    for (const DatasetInfo& shard : dataset.shards()) {
      const StoredDataset part(DatasetFiles::reopen(shard), {}, dictionaries);
      admit(job, part);
      check_dataset(job, part);
      record(part);
      check_tags(job, part.info(), files_.back().size().rows(*storage_.format));
      tokens += shard.tokens;
    }
    merged_.shares.push_back({dataset.prefix, tokens, tokens});
  }
  refuse_merging_again(job, output);
}

bool MergeParts::include(const std::string& prefix) const {
  const auto data = os::status(prefix + std::string(storage_.format->data_suffix));
  return data && std::ranges::count(parts_, data->identity, &Part::identity) != 0;
}

void MergeParts::check_not_replaced() const {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const std::optional<os::Status> data = os::status(files_[i].bin.path);
    if (!data || data->identity != parts_[i].identity)
      throw Error(ErrorKind::data, "the dataset was replaced during the merge", parts_[i].prefix);
  }
}

void MergeParts::admit(Job& job, const StoredDataset& part) {
  const Storage own = part.reader.shape().storage;
  if (!part.reader.index()) {
    throw Error(ErrorKind::data,
                fmt::format("{} has no index, and cannot be merged; 'lmprep select' can join such datasets",
                            own.format->title),
                part.prefix);
  }
  if (parts_.empty()) {
    storage_ = own;
    alignments_ = part.alignments;
  }
  if (own != storage_) {
    throw Error(
        ErrorKind::data,
        fmt::format(
            "its format is {} with {} ids, but that of {} is {} with {}; make all parts with the same flags",
            own.format->name, name_of(own.id_type), parts_[0].prefix, storage_.format->name,
            name_of(storage_.id_type)),
        part.prefix);
  }
  compatibility_.add(part.info());
  warn_of_unknown_ids(job, part);
}

void MergeParts::record(const StoredDataset& part) {
  parts_.push_back({part.prefix, part.reader.data().identity()});
  files_.push_back(files_of(part));
  columns_ = part.info().columns;
  add_kept_keys(part.info(), kept_keys_);
  keys_.push_back(key_of_part(part));
  if (!vocabulary_) vocabulary_ = part.vocabulary;

  merged_.inputs.push_back({part.prefix, part.reader.data().size()});
  merged_.parts.push_back(keys_.back());
  const std::optional<Manifest>& own = part.manifest();
  merged_.held_out = merged_.held_out && own && own->held_out;
  if (!own) return;

  merged_.parts.insert(merged_.parts.end(), own->parts.begin(), own->parts.end());
  if (own->dictionary) dictionary_digests_[part.prefix] = own->dictionary->digest;
  inherit_origin(*own, origin_);
  merged_.options = origin_->options;
  merged_.subword = origin_->subword;
  merged_.repeated_rows = origin_->repeated_rows;
  merged_.cut_at = origin_->cut_at;
  merged_.shortened_rows.insert(own->shortened_rows.begin(), own->shortened_rows.end());
  merged_.tokenizer = origin_->tokenizer;
}

// The second time that a command runs, its glob may also match the first time's output.
void MergeParts::refuse_merging_again(Job& job, const std::string& output) const {
  const std::optional<Manifest> earlier = include(output) ? read_manifest(output) : std::nullopt;
  if (!earlier || earlier->command != merged_.command) return;
  const std::set<std::uint64_t> held(earlier->parts.begin(), earlier->parts.end());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const bool listed = std::ranges::count(earlier->inputs, merged_.inputs[i]) != 0;
    if (!listed && !held.contains(keys_[i])) continue;
    throw Error(ErrorKind::exists,
                fmt::format("the output is among the parts, and holds {} already; leave one of them out",
                            parts_[i].prefix),
                output);
  }
  // The first release listed only the first inputs.
  if (earlier->parts.size() >= earlier->inputs.size() + earlier->unlisted_inputs ||
      earlier->unlisted_inputs == 0)
    return;
  job.warn(
      {fmt::format(
           "the output is among the parts, and its manifest leaves {} of its own parts unnamed; make sure "
           "that none of them is merged again",
           earlier->unlisted_inputs),
       output});
}

}  // namespace lmprep
