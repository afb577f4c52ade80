// A row that shares a run of words with a test item is dropped, so the run must be unlikely anywhere else.
// Length alone does not show that: `1 2 3 ... 13` is in every manual, and an instruction that all items share
// is in the training data of the same task. So boilerplate is cut out first, and of the rest only varied runs
// are taken. A text that is left without any is still looked for whole, so that a full copy always goes.
#include "jobs/select/words/test_runs.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "jobs/select/words/boilerplate.hpp"

namespace lmprep {
namespace {

/// GPT-3's analysis went no lower: shorter runs occur by chance.
constexpr std::size_t kShortestProtected = 8;
/// In `ngram`s. Each length of a run costs a look-up.
constexpr std::size_t kLongestRun = 4;

/// What pages put before a question's choices, and before the question.
constexpr std::array<std::string_view, 3> kChoiceLabels = {"", "a b c d e f g h", "1 2 3 4 5 6 7 8"};
constexpr std::array<std::string_view, 3> kQuestionLabels = {"", "q", "question"};
/// MMLU has its subject there.
constexpr std::size_t kMostFieldsBeforeChoices = 2;

/// Adds runs to those of a test set. Sizes are in WordTraits' unit.
class RunChooser {
 public:
  RunChooser(TestSet tests, std::size_t ngram)
      : ngram_(ngram),
        shortest_(std::min(ngram, kShortestProtected)),
        is_boilerplate_(find_boilerplate(tests, shortest_)),
        items_(std::move(tests.items)),
        traits_(std::move(tests.traits)),
        words_(std::move(tests.words)),
        lengths_(words_.size()) {
    for (const TestSet::Item& item : items_) sources_.push_back({item.texts.front().words.begin, item.line});
    for (const std::string_view labels : kChoiceLabels) choice_labels_.push_back(append_words(labels));
    for (const std::string_view label : kQuestionLabels) question_labels_.push_back(append_words(label));
  }

  ChosenRuns choose() && {
    std::vector<TestLine> short_items;
    for (const TestSet::Item& item : items_) {
      if (!protect_item(item)) short_items.push_back(item.line);
    }
    return {{std::move(words_), std::move(lengths_), std::move(sources_)}, std::move(short_items)};
  }

 private:
  /// Returns whether one of its texts is looked for by itself. Its first phrase is taken for a question too.
  bool protect_item(const TestSet::Item& item) {
    bool is_protected = false;
    bool follows_a_phrase = false;
    for (std::size_t number = 0; number < item.texts.size(); ++number) {
      const TestSet::Text& text = item.texts[number];
      const WordRange own = without_outer_boilerplate(text.words);
      if (text.role == TestSet::Role::canary || text.role == TestSet::Role::id || size_of(own) == 0) continue;
      const bool is_phrase = size_of(own) > WordTraits::kWholeSize;
      if (protect_text(text.words, own)) {
        is_protected = true;
      } else if (text.role == TestSet::Role::question || (is_phrase && !follows_a_phrase)) {
        protect_short_question(item, number);
      }
      follows_a_phrase = follows_a_phrase || is_phrase;
    }
    return is_protected;
  }

  bool protect_text(WordRange text, WordRange own) {
    bool has_run = false;
    for (std::size_t begin = own.begin; begin < own.end;) {
      std::size_t end = begin;
      while (end < own.end && !is_boilerplate_[end]) ++end;
      has_run = add_runs_within({begin, end}) || has_run;
      begin = end + 1;
    }
    if (has_run) return true;
    const std::size_t words_before = std::min(own.begin - text.begin, ngram_);
    return add_whole_run({own.begin - words_before, std::min(own.end + ngram_, text.end)});
  }

  /// From each word on, the shortest run that has the size of `ngram` words, if it is varied.
  bool add_runs_within(WordRange range) {
    const std::size_t wanted = ngram_ * WordTraits::kWholeSize;
    if (size_of(range) < wanted) return add_whole_run(range);
    bool has_run = false;
    std::size_t size = 0;
    for (WordRange run{range.begin, range.begin}; run.begin < range.end; ++run.begin) {
      while (size < wanted && run.end < range.end) size += traits_[run.end++].size;
      if (size < wanted) break;
      if (run.count() <= kLongestRun * ngram_ && is_varied(run, ngram_)) {
        lengths_[run.begin] = static_cast<std::uint16_t>(run.count());
        has_run = true;
      }
      size -= traits_[run.begin].size;
    }
    return has_run;
  }

  bool add_whole_run(WordRange run) {
    run.end = std::min(run.end, run.begin + kLongestRun * ngram_);
    if (size_of(run) < shortest_ * WordTraits::kWholeSize || !is_varied(run, shortest_)) return false;
    lengths_[run.begin] = static_cast<std::uint16_t>(run.count());
    return true;
  }

  /// It is looked for as pages show it: before its choices, and after a passage.
  void protect_short_question(const TestSet::Item& item, std::size_t number) {
    const WordRange question = item.texts[number].words;
    sources_.push_back({words_.size(), item.line});
    if (number != 0) add_after_passage(item.texts[number - 1].words, question);
    const std::span<const TestSet::Text> later = std::span(item.texts).subspan(number + 1);
    for (std::size_t skipped = 0; skipped < std::min(later.size(), kMostFieldsBeforeChoices + 1); ++skipped) {
      for (const WordRange labels : choice_labels_)
        add_before_choices(question, labels, later.subspan(skipped));
    }
  }

  void add_after_passage(WordRange passage, WordRange question) {
    if (passage.count() < shortest_) return;
    for (const WordRange label : question_labels_) {
      const std::size_t begin = append_copy({passage.end - shortest_, passage.end}).begin;
      append_copy(label);
      add_whole_run({begin, append_copy(question).end});
    }
  }

  /// It takes no more choices than make a run, since what follows them in the record is not on the page.
  void add_before_choices(WordRange question, WordRange labels, std::span<const TestSet::Text> choices) {
    WordRange joined = append_copy(question);
    for (std::size_t number = 0; number < std::min(choices.size(), kShortestProtected); ++number) {
      if (number < labels.count()) append_copy({labels.begin + number, labels.begin + number + 1});
      joined.end = append_copy(choices[number].words).end;
      if (add_whole_run(joined)) return;
    }
  }

  /// Whether the run has more than half of `words` different words. Numbers and single letters count half,
  /// and not at all where they go on counting.
  bool is_varied(WordRange run, std::size_t words) const {
    const std::size_t wanted = words * WordTraits::kWholeSize;
    std::size_t doubled_size = 0;
    for (std::size_t word = run.begin; word < run.end && doubled_size <= wanted; ++word) {
      const auto earlier = std::span(words_).subspan(run.begin, word - run.begin);
      if (std::ranges::find(earlier, words_[word]) != earlier.end()) continue;
      if (!traits_[word].is_symbol) {
        doubled_size += std::size_t{2} * traits_[word].size;
      } else if (earlier.size() < 2 || !goes_on_counting(word)) {
        doubled_size += traits_[word].size;
      }
    }
    return doubled_size > wanted;
  }

  bool goes_on_counting(std::size_t word) const {
    const std::span<const WordTraits> last = std::span(traits_).subspan(word - 2, 3);
    return std::ranges::all_of(last, &WordTraits::is_symbol) &&
           last[2].ordinal - last[1].ordinal == last[1].ordinal - last[0].ordinal;
  }

  std::size_t size_of(WordRange range) const {
    std::size_t size = 0;
    for (std::size_t word = range.begin; word < range.end; ++word) size += traits_[word].size;
    return size;
  }

  WordRange without_outer_boilerplate(WordRange range) const {
    while (range.count() != 0 && is_boilerplate_[range.begin]) ++range.begin;
    while (range.count() != 0 && is_boilerplate_[range.end - 1]) --range.end;
    return range;
  }

  WordRange append_words(std::string_view text) {
    WordHashes words;
    Buffer<WordTraits> traits;
    WordHasher().hash_text(text, words, traits);
    const std::size_t begin = words_.size();
    words_.insert(words_.end(), words.begin(), words.end());
    traits_.insert(traits_.end(), traits.begin(), traits.end());
    lengths_.resize(words_.size());
    return {begin, words_.size()};
  }

  /// No more is copied than a run can hold.
  WordRange append_copy(WordRange range) {
    const std::size_t begin = words_.size();
    for (std::size_t word = range.begin; word < std::min(range.end, range.begin + kLongestRun * ngram_);
         ++word) {
      words_.push_back(words_[word]);
      traits_.push_back(traits_[word]);
    }
    lengths_.resize(words_.size());
    return {begin, words_.size()};
  }

  std::size_t ngram_;
  std::size_t shortest_;
  std::vector<bool> is_boilerplate_;
  std::vector<TestSet::Item> items_;
  /// These three run in step. After the texts' words come the labels, and then the joined questions.
  std::vector<WordTraits> traits_;
  std::vector<std::uint64_t> words_;
  std::vector<std::uint16_t> lengths_;
  std::vector<TestRuns::Source> sources_;
  std::vector<WordRange> choice_labels_;
  std::vector<WordRange> question_labels_;
};

}  // namespace

ChosenRuns choose_test_runs(TestSet tests, std::size_t ngram) {
  return RunChooser(std::move(tests), ngram).choose();
}

}  // namespace lmprep
