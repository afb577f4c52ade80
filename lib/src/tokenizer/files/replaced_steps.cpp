#include "tokenizer/files/replaced_steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.hpp"
#include "tokenizer/files/tokenizer_classes.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

/// How a tokenizer puts a mark before a text.
struct LeadingMark {
  /// Before every segment, even one that starts with a space.
  bool by_normalizer = false;
  SplitStep::Prepends by_metaspace = SplitStep::Prepends::never;

  bool is_added() const { return by_normalizer || by_metaspace != SplitStep::Prepends::never; }
  bool operator==(const LeadingMark&) const = default;
};

/// Nothing if the tokenizer writes no marks for spaces.
std::optional<LeadingMark> leading_mark_of(const Blueprint& blueprint) {
  if (blueprint.byte_level != Blueprint::ByteLevel::absent) return std::nullopt;
  const std::string normalized = normalize_text(blueprint.normalizers, "a b");
  const bool by_normalizer = normalized.starts_with(kSpaceMark);
  const auto metaspace = std::ranges::find(blueprint.splits, SplitStep::Kind::metaspace, &SplitStep::kind);
  if (metaspace != blueprint.splits.end()) return LeadingMark{by_normalizer, metaspace->prepends};
  if (normalized.find(kSpaceMark) == std::string::npos) return std::nullopt;
  return LeadingMark{by_normalizer};
}

/// If `add_prefix_space` is set, Llama's class builds its steps anew in both versions of transformers. They
/// differ in their default for `legacy`, and with it in whether a leading space gets a second mark. Where
/// tokenizer.json agrees with either version, it stays.
LeadingMark llamas_leading_mark(bool adds, std::optional<bool> is_legacy, const LeadingMark& own) {
  using Prepends = SplitStep::Prepends;
  if (!adds) return {};
  if (!is_legacy) return own.is_added() ? own : LeadingMark{.by_metaspace = Prepends::first};
  if (*is_legacy) return own.by_normalizer ? own : LeadingMark{.by_metaspace = Prepends::always};
  return {.by_metaspace = Prepends::first};
}

void build_llamas_steps(SplitStep::Prepends prepends, Blueprint& blueprint) {
  const std::string mark(kSpaceMark);
  blueprint.normalizers.clear();
  blueprint.splits = {
      {.kind = SplitStep::Kind::metaspace, .text = mark, .prepends = prepends, .splits_at_mark = false}};
  blueprint.decoders = {make_replacing_decoder(make_string_replacer(mark, " ")), make_byte_fallback_decoder(),
                        make_fusing_decoder()};
  if (prepends != SplitStep::Prepends::never) blueprint.decoders.push_back(make_stripping_decoder(" ", 1, 0));
}

/// Mistral's larger tokenizers were long converted with Llama 3's pattern in place of tekken's. transformers
/// trusts those that it has saved since version 5.
bool may_have_wrong_pattern(const FolderSettings& settings, const Blueprint& blueprint) {
  constexpr std::size_t kLargestUnaffected = 100'000;
  constexpr int kFirstTrustedVersion = 5;
  if (blueprint.tokens->count() <= kLargestUnaffected) return false;
  if (!settings.saved_by_version || *settings.saved_by_version >= kFirstTrustedVersion) return false;
  if (blueprint.byte_level != Blueprint::ByteLevel::in_sequence || blueprint.splits.empty()) return false;
  const SplitStep& first = blueprint.splits.front();
  return first.kind == SplitStep::Kind::pattern && !isolates_matches_of(first, kTekkenRegex);
}

}  // namespace

void resolve_leading_mark(const FolderSettings& settings, Blueprint& blueprint) {
  const std::optional<bool> stated = settings.flag("add_prefix_space");
  const std::optional<LeadingMark> own = stated ? leading_mark_of(blueprint) : std::nullopt;
  if (!own) return;
  if (tokenizer_class_named(settings.class_name) != tokenizer_class_named("Llama")) {
    // Other classes obey the key in one version at most.
    if (own->is_added() && !*stated && !is_generic_tokenizer_class(settings.class_name))
      blueprint.traits.warnings.push_back({disputed_prefix_space(true), settings.path});
    return;
  }
  const LeadingMark wanted = llamas_leading_mark(*stated, settings.flag("legacy"), *own);
  if (wanted == *own) return;
  build_llamas_steps(wanted.by_metaspace, blueprint);
  blueprint.traits.note_correction(fmt::format("leading mark {}", static_cast<int>(wanted.by_metaspace)));
}

void resolve_mistrals_pattern(const FolderSettings& settings, Blueprint& blueprint) {
  if (!may_have_wrong_pattern(settings, blueprint)) return;
  const std::vector<std::string> mistrals_types = split_at("mistral mistral3 ministral pixtral voxtral", ' ');
  const bool is_mistrals = std::ranges::count(mistrals_types, settings.model_type) != 0;
  const std::optional<bool> asks_for_fix = settings.flag("fix_mistral_regex");
  if (asks_for_fix == true && (is_mistrals || settings.model_type.empty())) {
    blueprint.splits.front() = {.text = std::string(kTekkenRegex)};
    blueprint.traits.note_correction("tekken's pattern");
  } else if (!asks_for_fix && is_mistrals) {
    blueprint.traits.warnings.push_back(
        {"transformers says that this tokenizer.json has a wrong pattern, and follows it, as lmprep does; "
         "if the model was trained with Mistral's own, set \"fix_mistral_regex\": true, or name its "
         "tekken.json",
         settings.path});
  }
}

std::string disputed_prefix_space(bool tokenizer_adds) {
  return fmt::format(
      "'add_prefix_space' is {} by the configuration and {} by the tokenizer, and versions of transformers "
      "differ on which counts; lmprep follows the tokenizer",
      !tokenizer_adds, tokenizer_adds);
}

}  // namespace lmprep
