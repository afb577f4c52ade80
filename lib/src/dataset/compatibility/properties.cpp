#include "dataset/compatibility/properties.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "base/bytes.hpp"
#include "dataset/names.hpp"
#include "dataset/recorded_tokenizer.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

using PropertyValue = std::optional<std::string>;

constexpr const char* kUnframedOption = "tokenizer-hf-no-include-special-tokens";

template <Difference kDifference>
Difference always(const DatasetInfo& /*a*/, const DatasetInfo& /*b*/) {
  return kDifference;
}

template <class T>
const T* recorded_option(const DatasetInfo& dataset, const std::string& name) {
  return dataset.record() != nullptr ? dataset.record()->option<T>(name) : nullptr;
}

/// fairseq's formats can be read as one.
PropertyValue format_property(const DatasetInfo& dataset) {
  return std::string(dataset.format().has_documents() ? dataset.format().name : "");
}

PropertyValue alignments_property(const DatasetInfo& dataset) {
  return fmt::to_string(dataset.holds_alignments());
}

template <Column kColumn>
PropertyValue column_property(const DatasetInfo& dataset) {
  return fmt::to_string(dataset.has(kColumn));
}

PropertyValue tokenizer_property(const DatasetInfo& dataset) {
  if (dataset.tokenizer() == nullptr) return std::nullopt;
  return fmt::to_string(dataset.tokenizer()->digest);
}

bool is_folder_of(const std::string& folder, const std::string& file) {
  const std::filesystem::path path(file);
  return (std::filesystem::path(folder) / path.filename()).lexically_normal() == path.lexically_normal();
}

/// One tokenizer can have two digests: as a folder, and as the files in it. A path is empty for a vocabulary
/// and merges that were named one by one.
bool may_name_one_tokenizer(const std::string& one, const std::string& other) {
  if (one == other) return false;
  return one.empty() || other.empty() || is_folder_of(one, other) || is_folder_of(other, one);
}

Difference weigh_tokenizers(const DatasetInfo& a, const DatasetInfo& b) {
  if (a.tokenizer()->symbols != b.tokenizer()->symbols) return Difference::certain;
  if (!may_name_one_tokenizer(a.tokenizer()->path, b.tokenizer()->path)) return Difference::certain;
  const FoundTokenizer one = find_recorded_tokenizer(*a.manifest, a.prefix);
  const FoundTokenizer other = find_recorded_tokenizer(*b.manifest, b.prefix);
  if (!one.tokenizer || !other.tokenizer) return Difference::likely;
  return first_different_id(*one.tokenizer, *other.tokenizer) ? Difference::certain : Difference::none;
}

PropertyValue delimiter_property(const DatasetInfo& dataset) {
  if (dataset.tokenizer() == nullptr) return std::nullopt;
  return dataset.delimiter() ? fmt::to_string(*dataset.delimiter()) : "none";
}

std::string frame_as_text(const Manifest::Frame& frame) {
  return fmt::format("{} {}{}", frame.before.size(), bytes_of(frame.before), bytes_of(frame.after));
}

PropertyValue frame_property(const DatasetInfo& dataset) {
  if (dataset.tokenizer() == nullptr) return std::nullopt;
  const bool* unframed = recorded_option<bool>(dataset, kUnframedOption);
  if (unframed != nullptr && *unframed) return frame_as_text({});
  const std::optional<Manifest::Frame>& frame = dataset.tokenizer()->frame;
  if (!frame) return std::nullopt;
  return frame_as_text(*frame);
}

/// The first release recorded only the flag, which does nothing to a tokenizer without a frame.
PropertyValue frame_flag_property(const DatasetInfo& dataset) {
  const bool* unframed = recorded_option<bool>(dataset, kUnframedOption);
  if (unframed == nullptr) return std::nullopt;
  return fmt::to_string(*unframed);
}

Difference weigh_frame_flags(const DatasetInfo& a, const DatasetInfo& b) {
  const bool frames_decide = frame_property(a) && frame_property(b);
  return frames_decide ? Difference::none : Difference::possible;
}

PropertyValue has_subword_property(const DatasetInfo& dataset) {
  const auto* path = recorded_option<std::string>(dataset, "subword");
  if (path == nullptr) return std::nullopt;
  return fmt::to_string(path->empty());
}

PropertyValue subword_property(const DatasetInfo& dataset) {
  if (dataset.record() == nullptr || !dataset.record()->subword) return std::nullopt;
  return fmt::to_string(*dataset.record()->subword);
}

// Equal dictionaries prove nothing here, since their words may be the numbers of either tokenizer.
Difference weigh_subword_models(const DatasetInfo& a, const DatasetInfo& b) {
  const auto* one = recorded_option<std::string>(a, "subword");
  const auto* other = recorded_option<std::string>(b, "subword");
  const bool may_be_one = one == nullptr || other == nullptr || may_name_one_tokenizer(*one, *other);
  return may_be_one ? Difference::likely : Difference::certain;
}

PropertyValue chat_template_property(const DatasetInfo& dataset) {
  const auto* digest = recorded_option<std::string>(dataset, "chat-template");
  return digest != nullptr ? PropertyValue(*digest) : std::nullopt;
}

PropertyValue cleaning_property(const DatasetInfo& dataset) {
  const bool* lowercase = recorded_option<bool>(dataset, "lowercase");
  const auto* normalize = recorded_option<std::string>(dataset, "normalize");
  const auto* segment = recorded_option<std::string>(dataset, "segment");
  if (lowercase == nullptr || normalize == nullptr || segment == nullptr) return std::nullopt;
  return fmt::format("{} {} {}", *lowercase, *normalize, *segment);
}

/// Which part of --valid-fraction's split it is. A glob for the one also matches the other.
PropertyValue split_property(const DatasetInfo& dataset) {
  if (dataset.record() != nullptr && dataset.record()->held_out) return "held out";
  const auto* fraction = recorded_option<std::string>(dataset, "valid-fraction");
  if (fraction == nullptr || parse_decimal<double>(*fraction).value_or(0) == 0) return std::nullopt;
  return "for training";
}

/// Any other dataset may be a validation set too.
PropertyValue held_out_property(const DatasetInfo& dataset) {
  return fmt::to_string(dataset.record() != nullptr && dataset.record()->held_out);
}

PropertyValue language_property(const DatasetInfo& dataset) {
  const std::optional<PairName> pair = parse_pair_name(file_name_of(dataset.prefix));
  if (!pair) return std::nullopt;
  return pair->language;
}

constexpr auto kCertainly = always<Difference::certain>;
constexpr auto kPossibly = always<Difference::possible>;

constexpr std::array kProperties = {
    Property{.value = format_property,
             .weigh = kCertainly,
             .compared_from = Use::read_as_one,
             .complaint = "its format differs from that of {}"},
    Property{.value = alignments_property,
             .weigh = kCertainly,
             .compared_from = Use::read_as_one,
             .complaint = "of this and {}, one holds alignments and the other text"},
    Property{.value = column_property<Column::mask>,
             .weigh = kCertainly,
             .compared_from = Use::read_as_one,
             .complaint = "of this and {}, only one has a loss mask; make all with one, or all without"},
    Property{.value = tokenizer_property,
             .weigh = weigh_tokenizers,
             .refused_from = Use::blended,
             .complaint = "its tokenizer differs from that of {}; make all with the same one"},
    Property{.value = delimiter_property,
             .weigh = kCertainly,
             .complaint = "its documents do not end as those of {} do; make all with the same delimiter "
                          "(--append-eod, --eod-token)"},
    Property{.value = frame_property,
             .weigh = kCertainly,
             .complaint = "its texts have other special tokens (BOS, EOS) around them than those of {}; make "
                          "all with or all without --tokenizer-hf-no-include-special-tokens"},
    Property{.value = frame_flag_property,
             .weigh = weigh_frame_flags,
             .complaint = "of this and {}, only one was made with --tokenizer-hf-no-include-special-tokens; "
                          "if the tokenizer adds a BOS or an EOS, they do not match"},
    Property{.value = subword_property,
             .weigh = weigh_subword_models,
             .refused_from = Use::blended,
             .complaint = "it was made with another --subword tokenizer than {}; make all with the same one"},
    Property{.value = split_property,
             .weigh = kCertainly,
             .compared_from = Use::blended,
             .refused_from = Use::blended,
             .complaint = "of this and {}, one was held out and the other is for training; leave one of them "
                          "out, or split both anew with 'lmprep select --valid-fraction'"},

    // No manifest shows whether these do harm. A text without --subword or --lowercase, for example, may have
    // been prepared beforehand.
    Property{.value = has_subword_property,
             .weigh = kPossibly,
             .complaint = "of this and {}, only one was made with --subword; unless the other's text was "
                          "encoded beforehand, they do not match"},
    Property{.value = chat_template_property,
             .weigh = kPossibly,
             .complaint = "it was made with another chat template than {}"},
    Property{.value = cleaning_property,
             .weigh = kPossibly,
             .complaint = "it was made with another --lowercase, --normalize or --segment than {}; unless a "
                          "text was prepared beforehand, they do not match"},
    Property{.value = held_out_property,
             .weigh = kPossibly,
             .compared_from = Use::blended,
             .complaint = "the parts mix held-out documents with others, here and in {}"},
    Property{.value = language_property,
             .weigh = kPossibly,
             .compared_from = Use::read_as_one,
             .complaint = "the parts mix languages, here and in {}; take each side of a pair by itself"},
};

}  // namespace

std::span<const Property> compared_properties() { return kProperties; }

}  // namespace lmprep
