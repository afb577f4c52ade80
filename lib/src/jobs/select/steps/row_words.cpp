#include "jobs/select/steps/row_words.hpp"

#include "jobs/select/steps/row_hashes.hpp"
#include "jobs/select/words/test_texts.hpp"

namespace lmprep {

WordTables::WordTables(Job& job, const SelectPlan& plan, Staging& staging) {
  const SelectOptions& options = plan.options;
  if (options.dedup != Dedup::near && options.exclude.empty()) return;
  job.begin_phase("words");
  for (std::size_t side = 0; side < plan.sides(); ++side) {
    spellings_.push_back(plan.inputs.tracks[side].detokenizer->spellings(job.workers().loop()));
    by_side.emplace_back(spellings_.back(), job.workers().loop());
  }
  if (!options.exclude.empty()) tests.emplace(index_test_texts(job, options, plan.tests, staging));
}

RowWords::RowWords(const SelectPlan& plan, const WordTables& tables, Kernel kernel)
    : plan_(plan),
      tables_(tables),
      runs_(tables.tests ? tables.tests->longest() : 0),
      minhasher_({plan.options.shingle, plan.options.bands, plan.options.band_size}, kernel),
      example_bands_(minhasher_) {}

std::optional<TestMatch> RowWords::find_test_text(const Row& row) {
  for (std::size_t side = 0; side < plan_.sides(); ++side) {
    std::optional<TestMatch> match = tables_.tests->find(words_of(row, side), runs_);
    if (!match) continue;
    match->side = static_cast<std::uint32_t>(side);
    return match;
  }
  return std::nullopt;
}

std::span<const std::uint64_t> RowWords::bands_of(const Row& row) {
  const std::string_view mask = mask_without_delimiter(row, plan_.form());
  if (mask.find('\0') != std::string_view::npos)
    return example_bands_.of(without_delimiter(row.tracks[0].ids, plan_.form()), mask, tables_.by_side[0]);
  for (std::size_t side = 0; side < plan_.sides(); ++side) minhasher_.add(words_of(row, side), side);
  return minhasher_.finish();
}

// The end of a document's sentence ends a word.
std::span<const std::uint64_t> RowWords::words_of(const Row& row, std::size_t side) {
  words_.clear();
  for_each_sentence(row, side, plan_.form(),
                    [&](IdRun ids) { hasher_.hash_ids(ids, tables_.by_side[side], words_); });
  return words_;
}

}  // namespace lmprep
