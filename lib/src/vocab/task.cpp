#include "vocab/task.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kOrdinaryTasks =
    "audio_finetuning audio_pretraining denoising dummy_lm dummy_masked_lm dummy_mt frm_text_to_speech "
    "hubert_pretraining language_modeling masked_lm multilingual_denoising multilingual_language_modeling "
    "multilingual_masked_lm multilingual_translation nlu_finetuning online_backtranslation "
    "semisupervised_translation sentence_ranking simul_speech_to_text simul_text_to_text span_masked_lm "
    "speech_to_speech speech_to_text speech_unit_modeling text_to_speech translation "
    "translation_from_pretrained_bart translation_lev translation_multi_simple_epoch";

}  // namespace

Task task_named(const std::string& name) {
  if (name == "cross_lingual_lm") return {{"<mask>"}, {"<mask>"}};
  if (name == "legacy_masked_lm") return {{"<mask>", "<cls>", "<sep>"}, {"<mask>", "<cls>", "<sep>"}};
  if (name == "translation_from_pretrained_xlm") return {{}, {"<mask>"}};
  if (name == "sentence_prediction" || name == "sentence_prediction_adapters") return {{}, {}, true};
  if (name.empty() || std::ranges::count(split_at(kOrdinaryTasks, ' '), name) != 0) return {};
  throw Error(
      ErrorKind::usage,
      fmt::format("the task '{}' is not one of fairseq's own, and lmprep cannot run its Python; dropping "
                  "--task gives the standard dictionary",
                  name));
}

}  // namespace lmprep
