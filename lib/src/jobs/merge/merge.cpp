#include "lmprep/merge.hpp"

#include <fmt/core.h>

#include <set>

#include "dataset/names.hpp"
#include "io/path.hpp"
#include "store/concatenate.hpp"
#include "store/dataset_checks.hpp"
#include "store/destination.hpp"
#include "store/encoded_shards.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {
namespace {

/// What the inputs have in common. They are opened one at a time, since there may be thousands.
class Survey {
 public:
  void add(Job& job, const StoredDataset& dataset) {
    const Format own = dataset.reader.shape().format;
    if (parts.empty()) format = own, alignments = dataset.alignments;
    parts.push_back({dataset.prefix, dataset.reader.sentences(), dataset.reader.tokens(),
                     dataset.reader.data().identity(), dataset.reader.documents()});
    if (dataset.manifest && dataset.manifest->dictionary)
      recorded_dictionaries[dataset.prefix] = dataset.manifest->dictionary->digest;
    if (own != format) {
      refuse(dataset, fmt::format("its layout is {} with {} ids, but that of {} is {} with {}",
                                  own.family->name, name_of(own.id_type), parts[0].prefix,
                                  format.family->name, name_of(format.id_type)));
    }
    if (dataset.alignments != alignments) refuse(dataset, "alignments and text cannot be merged");
    if (dataset.has_documents()) {
      compare_tokenizer(job, dataset);
    } else if (!alignments) {
      compare_dictionary(job, dataset);
    }
    compare_kind(job, dataset);
    total.sentences += dataset.reader.sentences();
    total.tokens += dataset.reader.tokens();
  }

  bool all_held_out() const { return !held_out_.contains(false); }

  std::vector<DatasetPart> parts;
  std::map<std::string, Digest> recorded_dictionaries;  ///< By prefix.
  Format format;
  bool alignments = false;
  MergeReport total;
  std::shared_ptr<const Vocabulary> vocabulary;
  std::optional<Manifest::TokenizerRecord> tokenizer;

 private:
  [[noreturn]] static void refuse(const StoredDataset& dataset, const std::string& cause) {
    throw Error(ErrorKind::data,
                cause + "; make all parts with the same flags and the same " +
                    (dataset.has_documents() ? "tokenizer" : "--srcdict"),
                dataset.prefix);
  }

  /// These may be meant, but more likely a glob took too much.
  void compare_kind(Job& job, const StoredDataset& dataset) {
    const bool held_out = dataset.manifest && dataset.manifest->held_out;
    if (held_out_.insert(held_out).second && held_out_.size() > 1)
      job.warn({"the parts mix held-out documents with others", dataset.prefix});
    const auto pair = parse_pair_name(file_name_of(dataset.prefix));
    if (pair && languages_.insert(pair->language).second && languages_.size() > 1)
      job.warn({"the parts mix languages; merge each side of a pair by itself", dataset.prefix});
  }

  void compare_tokenizer(Job& job, const StoredDataset& dataset) {
    const Manifest::TokenizerRecord* own = dataset.tokenizer_record();
    if (own == nullptr)
      return job.warn(
          {"no manifest names its tokenizer, so nothing shows that its ids mean the same", dataset.prefix});
    if (!tokenizer) tokenizer = *own, witness_ = dataset.prefix;
    if (own->digest != tokenizer->digest)
      refuse(dataset, fmt::format("its tokenizer differs from that of {}", witness_));
    if (own->delimiter != tokenizer->delimiter)
      refuse(dataset, fmt::format("its documents do not end as those of {} do", witness_));
  }

  // Files are compared by their symbols, since counts do not matter. A lost file leaves only its digest.
  void compare_dictionary(Job& job, const StoredDataset& dataset) {
    const bool recorded = dataset.manifest && dataset.manifest->dictionary;
    if (!dataset.vocabulary && !recorded) {
      return job.warn({fmt::format("there is no {}, so nothing shows that its ids mean the same",
                                   dataset.dictionary_path),
                       dataset.prefix});
    }
    const Digest digest =
        dataset.vocabulary ? digest_file(dataset.dictionary_path) : dataset.manifest->dictionary->digest;
    if (witness_.empty()) witness_ = dataset.prefix, digest_ = digest;
    const bool same =
        dataset.vocabulary && vocabulary ? same_symbols(*dataset.vocabulary, *vocabulary) : digest == digest_;
    if (!same) refuse(dataset, fmt::format("its dictionary differs from that of {}", witness_));
    if (!vocabulary) vocabulary = dataset.vocabulary;
  }

  std::set<bool> held_out_;
  std::set<std::string> languages_;
  std::string witness_;
  Digest digest_;
};

std::optional<Manifest::DictionaryRecord> place_dictionary(Job& job, Destination& destination,
                                                           const std::string& output, const Survey& survey) {
  if (survey.format.layout == Layout::megatron) return std::nullopt;
  const auto name = dictionary_name_for(file_name_of(output));
  if (survey.alignments != !name)
    throw Error(ErrorKind::usage, "alignments, and only they, are named SPLIT.align[.PAIR]", output);
  if (!name) return std::nullopt;
  const std::string path = sibling_of(output, *name);
  if (survey.vocabulary) return destination.adopt_dictionary(*name, *survey.vocabulary);
  if (!os::exists(path)) return std::nullopt;
  const Digest present = digest_file(path);
  for (const auto& [prefix, digest] : survey.recorded_dictionaries) {
    if (digest == present) continue;
    throw Error(ErrorKind::exists,
                fmt::format("this is not the dictionary of {}; choose another folder for --output", prefix),
                path);
  }
  job.warn({"the parts have no dictionary to compare this one with", path});
  return std::nullopt;
}

/// A shell's glob names each dataset twice, by its two files.
std::vector<std::string> without_second_files(std::vector<std::string> paths) {
  const std::set<std::string> given(paths.begin(), paths.end());
  std::erase_if(paths, [&](const std::string& path) {
    return path.ends_with(".idx") && given.contains(path.substr(0, path.size() - 4) + ".bin");
  });
  return paths;
}

bool is_among_parts(const std::string& prefix, const Survey& survey) {
  const auto data = os::status(prefix + ".bin");
  return data && std::ranges::count(survey.parts, data->identity, &DatasetPart::identity) != 0;
}

/// The second time that a command runs, its glob may also match the first time's output.
void refuse_merging_again(const std::string& output, const Survey& survey, const Manifest& merged) {
  const auto earlier = is_among_parts(output, survey) ? read_manifest(output) : std::nullopt;
  if (!earlier || earlier->command != merged.command) return;
  const auto again = std::ranges::find_first_of(merged.inputs, earlier->inputs);
  if (again == merged.inputs.end()) return;
  throw Error(
      ErrorKind::exists,
      fmt::format("the output is among the parts, and holds {} already; leave one of them out", again->name),
      output);
}

/// fairseq reads `train`, `train1`, `train2`, ... as one.
void check_numbered_neighbours(Job& job, const std::string& output, const Survey& survey) {
  const std::string stem = file_name_of(output);
  const std::string split = stem.substr(0, stem.find('.'));
  if (split.substr(0, split.find_last_not_of("0123456789") + 1) != "train") return;
  for (std::size_t number = 0;; ++number) {
    const std::string neighbour = numbered_stem("train" + stem.substr(split.size()), number);
    if (neighbour == stem) continue;
    const std::string prefix = sibling_of(output, neighbour);
    if (!os::exists(prefix + ".bin")) return;
    if (is_among_parts(prefix, survey)) {
      throw Error(
          ErrorKind::exists,
          "training would read this part twice, in the output and beside it; merge into another folder",
          prefix);
    }
    if (split == "train" && number == 1) warn_of_further_shard(job, prefix);
  }
}

}  // namespace

MergeReport merge(const MergeOptions& options, const Monitor& monitor) {
  const std::string stem = file_name_of(options.output);
  if (options.prefixes.empty()) throw Error(ErrorKind::usage, "there are no datasets to merge");
  if (stem.empty() || stem.starts_with('.') || stem.ends_with(".bin") || stem.ends_with(".idx") ||
      os::is_directory(options.output)) {
    throw Error(ErrorKind::usage, "--output takes a prefix, such as data-bin/train", options.output);
  }
  return run_job(options.resources, monitor, [&](Job& job) {
    job.begin_phase("verify");
    Survey survey;
    DictionaryCache dictionaries;
    Manifest manifest{.command = "merge"};
    for (const std::string& path : without_second_files(options.prefixes)) {
      const StoredDataset dataset(find_dataset(path), {}, dictionaries);
      survey.add(job, dataset);
      check_dataset(job, dataset);
      manifest.inputs.push_back({dataset.prefix, dataset.reader.data().size()});
      manifest.replaced += dataset.manifest ? dataset.manifest->replaced : 0;
    }

    refuse_merging_again(options.output, survey, manifest);
    check_numbered_neighbours(job, options.output, survey);

    job.begin_phase("write");
    Destination destination(job, directory_of(options.output), {options.overwrite, options.sync});
    destination.refuse_existing(stem + ".idx");
    destination.expect_dataset(stem);
    manifest.dictionary = place_dictionary(job, destination, options.output, survey);
    const StagedDataset output = destination.add_dataset(stem);
    concatenate(job, survey.parts, survey.format, output);
    manifest.tokenizer = survey.tokenizer;
    manifest.held_out = survey.all_held_out();
    manifest.sentences = survey.total.sentences;
    manifest.tokens = survey.total.tokens;
    manifest.files = output.digests();
    destination.add_manifest(stem, manifest);
    destination.publish([&] { destination.refuse_existing(stem + ".idx"); });
    return survey.total;
  });
}

}  // namespace lmprep
