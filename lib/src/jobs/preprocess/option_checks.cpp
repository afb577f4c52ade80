#include "jobs/preprocess/option_checks.hpp"

#include <fmt/core.h>

#include "base/require.hpp"
#include "text/encoding.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

void check_combination(const PreprocessOptions& o) {
  require(!o.texts || o.trainpref.empty(), "give either --trainpref or texts");
  require(!o.valid_texts || o.validpref.empty(), "give either --validpref or valid_texts");
  require(!o.test_texts || o.testpref.empty(), "give either --testpref or test_texts");
  const bool has_training_text = o.texts || !o.trainpref.empty();
  const bool joined_is_supplied = o.joined_dictionary && !(o.srcdict.empty() && o.tgtdict.empty());
  const bool builds_source = o.srcdict.empty() && !joined_is_supplied;
  const bool builds_target = o.tgtdict.empty() && !o.joined_dictionary && !o.only_source;
  require(!o.joined_dictionary || o.srcdict.empty() || o.tgtdict.empty(),
          "--joined-dictionary means one dictionary; pass only one of --srcdict and --tgtdict");
  require(has_training_text || !builds_source,
          "there is no text to build a dictionary from; pass --trainpref or --srcdict");
  require(
      has_training_text || !builds_target,
      "there is no text to build the target's dictionary from; pass --trainpref, --tgtdict or --only-source");
  require(!o.destdir.empty(), "--destdir is empty");
  require((o.source_lang + o.target_lang).find('/') == std::string::npos,
          "a language is part of file names, and cannot hold '/'");
  if (!o.alignfile.empty() && !o.dict_only) {
    require(has_training_text, "--alignfile aligns the training text; pass --trainpref");
    require(!o.only_source || o.joined_dictionary,
            "--alignfile needs the target's dictionary; drop --only-source");
  }
  require(o.subword.empty() || o.subword_src.empty() || o.subword_tgt.empty(),
          "--subword-src and --subword-tgt leave no side for --subword; drop it");
  require(o.subword_tgt.empty() || !o.only_source, "--only-source has no target; drop --subword-tgt");
  require(o.subword_src == o.subword_tgt || o.only_source || o.source_lang != o.target_lang,
          "a model for one side needs two languages; pass --source-lang and --target-lang, or --subword");
  VocabularyLimits{.padding_factor = o.padding_factor}.check();
  check_encoding_name(o.text.encoding);
}

std::vector<Message> option_warnings(const PreprocessOptions& o) {
  std::vector<Message> warnings;
  const auto idle = [&](bool given, std::string_view flag, std::string_view reason) {
    if (given) warnings.push_back({fmt::format("{} has no effect {}, as in fairseq", flag, reason)});
  };
  const bool source_supplied = !o.srcdict.empty() || (o.joined_dictionary && !o.tgtdict.empty());
  idle(source_supplied && o.thresholdsrc > 1, "--thresholdsrc", "on a supplied dictionary");
  idle(source_supplied && o.nwordssrc > 0, "--nwordssrc", "on a supplied dictionary");
  std::string_view reason = o.tgtdict.empty() ? "" : "on a supplied dictionary";
  if (o.only_source) reason = "with --only-source";
  if (o.joined_dictionary) reason = "with --joined-dictionary, which takes the source's limits";
  idle(!reason.empty() && o.thresholdtgt > 1, "--thresholdtgt", reason);
  idle(!reason.empty() && o.nwordstgt > 0, "--nwordstgt", reason);
  idle(o.only_source && !o.joined_dictionary && !o.tgtdict.empty(), "--tgtdict", "with --only-source");
  idle(source_supplied && !reason.empty() && o.padding_factor > 1 &&
           o.padding_factor != PreprocessOptions().padding_factor,
       "--padding-factor", "on a supplied dictionary");
  idle(o.dict_only && !o.alignfile.empty(), "--alignfile", "with --dict-only");
  idle(o.dict_only && !o.align_suffix.empty(), "--align-suffix", "with --dict-only");
  if (!o.only_source && !o.dict_only && o.source_lang.empty() && o.target_lang.empty()) {
    warnings.push_back(
        {"without languages, the datasets get fairseq's names SPLIT.None-None; for a language model, pass "
         "--only-source"});
  }
  if (o.only_source && !o.dict_only && o.dataset_impl == DatasetImpl::raw && o.source_lang.empty()) {
    warnings.push_back(
        {"the raw copies get fairseq's names SPLIT.None-None, but its language-model task looks "
         "for SPLIT; rename them, or drop --dataset-impl raw"});
  }
  return warnings;
}

}  // namespace lmprep
