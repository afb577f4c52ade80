#include "jobs/select/words/boilerplate.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <unordered_set>

#include "base/prefetch.hpp"

namespace lmprep {
namespace {

/// So many of `items` must share a run: a tenth within these bounds, or else most of them. Fewer than ten are
/// the questions on one passage, or one question with several solutions.
std::size_t fewest_sharers(std::size_t items) {
  const std::size_t tenth = std::clamp<std::size_t>(items / 10, 10, 100);
  const std::size_t most = std::max<std::size_t>(items / 2 + 1, 2);
  return std::min(tenth, most);
}

/// How many items hold each run, by its hash.
class RunCounts {
 public:
  explicit RunCounts(std::size_t runs) : slots_(std::bit_ceil(runs + runs / 3 + 1)) {}

  /// An item's runs must come together. Items are numbered from 1.
  void add(std::uint64_t run, std::uint32_t item) {
    Slot& slot = slot_of(run);
    if (slot.last_item != item) slot = {run, item, slot.items + 1};
  }
  void prefetch(std::uint64_t run) const { prefetch_line(&slots_[run >> 32 & (slots_.size() - 1)]); }

  std::unordered_set<std::uint64_t> runs_in_at_least(std::size_t items) const {
    std::unordered_set<std::uint64_t> runs;
    for (const Slot& slot : slots_) {
      if (slot.items >= items) runs.insert(slot.run);
    }
    return runs;
  }

 private:
  struct Slot {
    std::uint64_t run = 0;
    std::uint32_t last_item = 0;
    std::uint32_t items = 0;
  };

  Slot& slot_of(std::uint64_t run) {
    for (std::size_t place = run >> 32;; ++place) {
      Slot& slot = slots_[place & (slots_.size() - 1)];
      if (slot.items == 0 || slot.run == run) return slot;
    }
  }

  std::vector<Slot> slots_;
};

/// Equal for copies of an item, whatever their ids and addresses.
std::uint64_t content_hash(const TestSet& tests, const TestSet::Item& item) {
  std::uint64_t hash = 0;
  for (const TestSet::Text& text : item.texts) {
    if (text.role == TestSet::Role::id) continue;
    for (std::size_t word = text.words.begin; word < text.words.end; ++word) {
      if (tests.traits[word].size != 0) hash = scramble(hash + tests.words[word]);
    }
  }
  return hash;
}

void mark_shared_runs(const TestSet& tests, std::span<const TestSet::Item> items, std::size_t length,
                      std::vector<bool>& is_boilerplate) {
  WordRuns runs(length);
  std::vector<std::uint64_t> hashes;
  const auto hash_runs = [&](const TestSet::Text& text) {
    runs.assign(std::span(tests.words).subspan(text.words.begin, text.words.count()));
    hashes.clear();
    for (std::size_t i = 0; i + length <= text.words.count(); ++i) hashes.push_back(runs.hash(i, length));
  };

  RunCounts counts(items.back().texts.back().words.end - items.front().texts.front().words.begin);
  std::unordered_set<std::uint64_t> contents;
  for (const TestSet::Item& item : items) {
    if (!contents.insert(content_hash(tests, item)).second) continue;
    const auto number = static_cast<std::uint32_t>(contents.size());
    for (const TestSet::Text& text : item.texts) {
      hash_runs(text);
      for (std::size_t i = 0; i < hashes.size(); ++i) {
        if (i + kRunsAhead < hashes.size()) counts.prefetch(hashes[i + kRunsAhead]);
        counts.add(hashes[i], number);
      }
    }
  }

  const std::unordered_set<std::uint64_t> shared = counts.runs_in_at_least(fewest_sharers(contents.size()));
  for (const TestSet::Item& item : items) {
    for (const TestSet::Text& text : item.texts) {
      hash_runs(text);
      for (std::size_t i = 0; i < hashes.size(); ++i) {
        if (!shared.contains(hashes[i])) continue;
        for (std::size_t word = i; word < i + length; ++word) is_boilerplate[text.words.begin + word] = true;
      }
    }
  }
}

}  // namespace

// A small benchmark has its own instruction, and a benchmark of many small files has one for all.
std::vector<bool> find_boilerplate(const TestSet& tests, std::size_t length) {
  std::vector<bool> is_boilerplate(tests.words.size());
  const auto file_of = [](const TestSet::Item& item) { return item.line.file; };
  for (auto begin = tests.items.begin(); begin != tests.items.end();) {
    const auto end = std::ranges::upper_bound(begin, tests.items.end(), file_of(*begin), {}, file_of);
    mark_shared_runs(tests, {begin, end}, length, is_boilerplate);
    begin = end;
  }
  if (file_of(tests.items.front()) != file_of(tests.items.back()))
    mark_shared_runs(tests, tests.items, length, is_boilerplate);
  return is_boilerplate;
}

}  // namespace lmprep
