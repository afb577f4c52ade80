#include "dataset/belonging.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <utility>

#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "dataset/series.hpp"
#include "io/path.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {
namespace {

enum class Difference { none, doubtful, likely, certain };

struct Trait {
  /// The dataset's value, or nothing if nothing shows it.
  std::optional<std::string> (*value)(const DatasetFacts& dataset) = nullptr;
  /// What it means that two datasets have different values.
  Difference (*weigh)(const DatasetFacts& a, const DatasetFacts& b) = nullptr;
  /// `{}` is the other dataset.
  std::string_view complaint;
  /// If not, splits may differ in it.
  bool concerns_neighbours = true;
  /// Whether a difference gives the same id another meaning.
  bool changes_ids = false;
};

using TraitValue = std::optional<std::string>;

constexpr const char* kUnframedOption = "tokenizer-hf-no-include-special-tokens";

template <Difference kDifference>
Difference always(const DatasetFacts& /*a*/, const DatasetFacts& /*b*/) {
  return kDifference;
}

template <class T>
const T* recorded_option(const DatasetFacts& dataset, const std::string& name) {
  return dataset.record() != nullptr ? dataset.record()->option<T>(name) : nullptr;
}

/// fairseq's layouts can be read as one.
TraitValue layout_trait(const DatasetFacts& dataset) {
  return std::string(dataset.family().has_documents() ? dataset.family().name : "");
}

TraitValue alignments_trait(const DatasetFacts& dataset) {
  return fmt::to_string(dataset.holds_alignments());
}

template <Column kColumn>
TraitValue column_trait(const DatasetFacts& dataset) {
  return fmt::to_string(dataset.has(kColumn));
}

TraitValue tokenizer_trait(const DatasetFacts& dataset) {
  if (dataset.tokenizer() == nullptr) return std::nullopt;
  return fmt::to_string(dataset.tokenizer()->digest);
}

bool is_folder_of(const std::string& folder, const std::string& file) {
  const std::filesystem::path path(file);
  return (std::filesystem::path(folder) / path.filename()).lexically_normal() == path.lexically_normal();
}

/// One tokenizer can have two digests: as a folder, and as the files in it.
Difference weigh_tokenizers(const DatasetFacts& a, const DatasetFacts& b) {
  if (a.tokenizer()->symbols != b.tokenizer()->symbols) return Difference::certain;
  const std::string& one = a.tokenizer()->path;
  const std::string& other = b.tokenizer()->path;
  const bool named_otherwise =
      one.empty() != other.empty() || is_folder_of(one, other) || is_folder_of(other, one);
  return one != other && named_otherwise ? Difference::likely : Difference::certain;
}

TraitValue delimiter_trait(const DatasetFacts& dataset) {
  if (dataset.tokenizer() == nullptr) return std::nullopt;
  return dataset.delimiter() ? fmt::to_string(*dataset.delimiter()) : "none";
}

std::string frame_as_text(const Manifest::Frame& frame) {
  return fmt::format("{} {}{}", frame.before.size(), bytes_of(frame.before), bytes_of(frame.after));
}

TraitValue frame_trait(const DatasetFacts& dataset) {
  if (dataset.tokenizer() == nullptr) return std::nullopt;
  const bool* unframed = recorded_option<bool>(dataset, kUnframedOption);
  if (unframed != nullptr && *unframed) return frame_as_text({});
  const std::optional<Manifest::Frame>& frame = dataset.tokenizer()->frame;
  if (!frame) return std::nullopt;
  return frame_as_text(*frame);
}

/// The first release recorded only the flag, which does nothing to a tokenizer without a frame.
TraitValue frame_flag_trait(const DatasetFacts& dataset) {
  const bool* unframed = recorded_option<bool>(dataset, kUnframedOption);
  if (unframed == nullptr) return std::nullopt;
  return fmt::to_string(*unframed);
}

Difference weigh_frame_flags(const DatasetFacts& a, const DatasetFacts& b) {
  const bool frames_decide = frame_trait(a) && frame_trait(b);
  return frames_decide ? Difference::none : Difference::doubtful;
}

TraitValue has_subword_trait(const DatasetFacts& dataset) {
  const auto* path = recorded_option<std::string>(dataset, "subword");
  if (path == nullptr) return std::nullopt;
  return fmt::to_string(path->empty());
}

TraitValue subword_trait(const DatasetFacts& dataset) {
  if (dataset.record() == nullptr || !dataset.record()->subword) return std::nullopt;
  return fmt::to_string(*dataset.record()->subword);
}

TraitValue chat_template_trait(const DatasetFacts& dataset) {
  const auto* digest = recorded_option<std::string>(dataset, "chat-template");
  return digest != nullptr ? TraitValue(*digest) : std::nullopt;
}

TraitValue cleaning_trait(const DatasetFacts& dataset) {
  const bool* lowercase = recorded_option<bool>(dataset, "lowercase");
  const auto* normalize = recorded_option<std::string>(dataset, "normalize");
  const auto* segment = recorded_option<std::string>(dataset, "segment");
  if (lowercase == nullptr || normalize == nullptr || segment == nullptr) return std::nullopt;
  return fmt::format("{} {} {}", *lowercase, *normalize, *segment);
}

TraitValue held_out_trait(const DatasetFacts& dataset) {
  return fmt::to_string(dataset.record() != nullptr && dataset.record()->held_out);
}

TraitValue language_trait(const DatasetFacts& dataset) {
  const std::optional<PairName> pair = parse_pair_name(file_name_of(dataset.prefix));
  if (!pair) return std::nullopt;
  return pair->language;
}

constexpr auto kCertainly = always<Difference::certain>;
constexpr auto kDoubtfully = always<Difference::doubtful>;

// The text of a dataset without --subword or --lowercase may have been prepared beforehand, so those are
// doubts.
constexpr std::array kTraits = {
    Trait{layout_trait, kCertainly, "its layout differs from that of {}", false},
    Trait{alignments_trait, kCertainly, "of this and {}, one holds alignments and the other text", false},
    Trait{column_trait<Column::mask>, kCertainly,
          "of this and {}, only one has a loss mask; make all with one, or all without", false},
    Trait{tokenizer_trait, weigh_tokenizers,
          "its tokenizer differs from that of {}; make all with the same one", true, true},
    Trait{delimiter_trait, kCertainly,
          "its documents do not end as those of {} do; make all with the same delimiter (--append-eod, "
          "--eod-token)"},
    Trait{frame_trait, kCertainly,
          "its texts have other special tokens (BOS, EOS) around them than those of {}; make all with or all "
          "without --tokenizer-hf-no-include-special-tokens"},
    Trait{frame_flag_trait, weigh_frame_flags,
          "of this and {}, only one was made with --tokenizer-hf-no-include-special-tokens; if the tokenizer "
          "adds a BOS or an EOS, they do not match"},
    Trait{has_subword_trait, kDoubtfully,
          "of this and {}, only one was made with --subword; unless the other's text was encoded beforehand, "
          "they do not match"},
    Trait{chat_template_trait, kDoubtfully, "it was made with another chat template than {}"},
    Trait{subword_trait, kDoubtfully, "it was made with another --subword tokenizer than {}"},
    Trait{
        cleaning_trait, kDoubtfully,
        "it was made with another --lowercase, --normalize or --segment than {}; unless a text was prepared "
        "beforehand, they do not match"},
    Trait{held_out_trait, kDoubtfully, "the parts mix held-out documents with others, here and in {}", false},
    Trait{language_trait, kDoubtfully,
          "the parts mix languages, here and in {}; take each side of a pair by itself", false},
};

bool is_compared(const Trait& trait, Bond bond) { return trait.concerns_neighbours || bond > Bond::blended; }

bool is_refused(const Trait& trait, Difference difference, Bond bond) {
  if (bond == Bond::neighbours || (bond == Bond::blended && !trait.changes_ids)) return false;
  return difference >= (bond == Bond::merged ? Difference::likely : Difference::certain);
}

/// What shows a dataset's dictionary: its manifest's digest, the file beside it, or both.
struct DictionaryEvidence {
  explicit DictionaryEvidence(const DatasetFacts& dataset) {
    if (dataset.family().has_documents() || dataset.holds_alignments()) return;
    if (dataset.record() != nullptr) record = dataset.record()->dictionary;
    path = sibling_of(dataset.prefix, *dictionary_name_for(file_name_of(dataset.prefix)));
    if (!os::exists(path)) path.clear();
  }

  bool exists() const { return record || !path.empty(); }
  Digest digest() const { return record ? record->digest : digest_file(path); }
  /// Whether the file is there, and is still the one that the dataset was made with.
  bool has_own_file() const { return !path.empty() && (!record || digest_file(path) == record->digest); }

  std::optional<Manifest::DictionaryRecord> record;
  std::string path;
};

/// The datasets of a group are splits of the same data: those of one dictionary, or those of a tokenizer
/// whose names differ only by a split or a shard's number.
std::string group_by_dictionary(const std::string& stem) { return dictionary_name_for(stem).value_or(stem); }

std::string whole_of_stem(const std::string& stem) {
  std::string whole = stem;
  for (const Family* family : families()) {
    const std::optional<ShardName> shard = family->parse_shard(stem);
    if (shard && shard->stem.size() < whole.size()) whole = shard->stem;
  }
  return whole;
}

std::string group_by_name(const std::string& stem) {
  const std::set<std::string> splits = {"train", "valid", "validation", "val", "dev", "test"};
  std::string group;
  for (const std::string& word : split_at(whole_of_stem(file_name_of(stem)), '_')) {
    if (!splits.contains(word)) group += "/" + word;
  }
  return group;
}

/// Of all whose trainer takes them for one dataset, whatever their names.
constexpr const char* kFolderGroup = "//";

std::string group_of(const std::string& stem, const Manifest& manifest) {
  const Family* family = family_named(manifest.family);
  const bool lies_here = file_name_of(stem) == stem;
  if (family != nullptr && family->takes_whole_folders() && lies_here) return kFolderGroup;
  return manifest.tokenizer ? group_by_name(stem) : group_by_dictionary(stem);
}

}  // namespace

Company::Company(Bond bond, Warn warn) : bond_(bond), warn_(std::move(warn)), witnesses_(kTraits.size()) {}

void Company::add(const DatasetFacts& dataset) {
  const bool is_later_shard =
      dataset.manifest && dataset.manifest->shard && dataset.manifest->shard->number != 0;
  if (is_later_shard && latest_marker_) check_not_replaced(latest_marker_->path, latest_marker_->identity);
  latest_marker_ = dataset.marker;

  Witness copy;
  for (std::size_t i = 0; i < kTraits.size(); ++i) {
    const Trait& trait = kTraits[i];
    const TraitValue value = trait.value(dataset);
    if (!value || !is_compared(trait, bond_)) continue;
    if (!witnesses_[i]) {
      if (!copy) copy = std::make_shared<const DatasetFacts>(dataset);
      witnesses_[i] = copy;
    }
    const DatasetFacts& witness = *witnesses_[i];
    if (value == trait.value(witness)) continue;

    const Difference difference = trait.weigh(dataset, witness);
    const std::string complaint = fmt::format(fmt::runtime(trait.complaint), witness.prefix);
    if (is_refused(trait, difference, bond_)) throw Error(ErrorKind::data, complaint, dataset.prefix);
    if (difference != Difference::none && warned_traits_.insert(i).second) warn_({complaint, dataset.prefix});
  }
  // A folder has one dictionary, which publishing and verify compare each of its datasets with.
  if (bond_ != Bond::neighbours) compare_dictionary(dataset);
}

// Files are compared by their symbols, since counts do not change ids. A lost file leaves only its digest.
void Company::compare_dictionary(const DatasetFacts& dataset) {
  const DictionaryEvidence own(dataset);
  if (!own.exists()) return;
  if (!dictionary_witness_) {
    dictionary_witness_ = std::make_shared<const DatasetFacts>(dataset);
    return;
  }
  const DictionaryEvidence first(*dictionary_witness_);
  const bool both_recorded = own.record && first.record;
  if (!first.exists() || (!both_recorded && own.path == first.path)) {
    if (own.record) dictionary_witness_ = std::make_shared<const DatasetFacts>(dataset);  // it knows more
    return;
  }

  if (!both_recorded || own.record->extra_specials == first.record->extra_specials) {
    if (equal_dictionaries_.empty()) equal_dictionaries_.insert(first.digest().hash);
    const std::uint64_t hash = own.digest().hash;
    if (equal_dictionaries_.contains(hash)) return;
    const bool comparable = own.has_own_file() && first.has_own_file();
    if (comparable && same_symbols(*load_dictionary(own.path), *load_dictionary(first.path))) {
      equal_dictionaries_.insert(hash);
      return;
    }
  }
  const bool shows_in_file = own.has_own_file() && own.path != first.path;
  throw Error(
      ErrorKind::data,
      fmt::format("{} dictionary differs from that of {}; make all with the same --srcdict and --task",
                  shows_in_file ? "this" : "its", dictionary_witness_->prefix),
      shows_in_file ? own.path : dataset.prefix);
}

void warn_of_strange_neighbours(const std::string& directory, const std::map<std::string, Manifest>& fresh,
                                const std::set<std::string>& retired, const Warn& warn) {
  std::map<std::string, Company> groups;
  for (const auto& [stem, manifest] : fresh) {
    Company& group = groups.try_emplace(group_of(stem, manifest), Bond::neighbours, warn).first->second;
    group.add({.prefix = join_path(directory, stem), .manifest = manifest});
  }
  for (const std::string& stem : stems_with_manifests(directory)) {
    if (fresh.contains(stem) || retired.contains(stem)) continue;
    // By the name first, so as not to read every manifest of a large folder.
    const bool is_named_alike =
        groups.contains(group_by_name(stem)) || groups.contains(group_by_dictionary(stem));
    if (!is_named_alike && !groups.contains(kFolderGroup)) continue;
    const std::string prefix = join_path(directory, stem);
    const std::optional<Manifest> manifest = read_sound_manifest(prefix);
    if (!manifest || !has_files(prefix)) continue;
    const auto group = groups.find(group_of(stem, *manifest));
    if (group != groups.end()) group->second.add({.prefix = prefix, .manifest = manifest});
  }
}

}  // namespace lmprep
