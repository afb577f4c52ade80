#include "jobs/select/words/boilerplate.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_set>

namespace lmprep {
namespace {

/// "Many" is a tenth of a file's items, within these bounds.
constexpr std::size_t kFewestSharers = 3;
constexpr std::size_t kMostSharers = 100;

/// How many items hold each run, by its hash.
class RunCounts {
 public:
  explicit RunCounts(std::size_t runs) : slots_(std::bit_ceil(runs + runs / 3 + 1)) {}

  /// An item's runs must come together. Items are numbered from 1.
  void add(std::uint64_t run, std::uint32_t item) {
    Slot& slot = slot_of(run);
    if (slot.last_item != item) slot = {run, item, slot.items + 1};
  }
  std::size_t items_with(std::uint64_t run) { return slot_of(run).items; }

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

}  // namespace

std::vector<bool> find_boilerplate(const TestSet& tests, std::size_t length) {
  WordRuns runs(length);
  const auto for_each_run = [&](const TestSet::Item& item, auto visit) {
    for (const TestSet::Text& text : item.texts) {
      runs.assign(std::span(tests.words).subspan(text.words.begin, text.words.count()));
      for (std::size_t i = 0; i + length <= text.words.count(); ++i)
        visit(text.words.begin + i, runs.hash(i, length));
    }
  };

  RunCounts counts(tests.words.size());
  std::unordered_set<std::uint64_t> contents;
  std::map<std::uint64_t, std::size_t> items_in_file;
  for (const TestSet::Item& item : tests.items) {
    if (!contents.insert(content_hash(tests, item)).second) continue;
    ++items_in_file[item.line.file];
    const auto number = static_cast<std::uint32_t>(contents.size());
    for_each_run(item, [&](std::size_t /*first*/, std::uint64_t run) { counts.add(run, number); });
  }

  std::vector<bool> is_boilerplate(tests.words.size());
  const std::size_t fewest = contents.size() == 2 ? 2 : kFewestSharers;
  for (const TestSet::Item& item : tests.items) {
    const std::size_t many = std::clamp(items_in_file[item.line.file] / 10, fewest, kMostSharers);
    for_each_run(item, [&](std::size_t first, std::uint64_t run) {
      if (counts.items_with(run) < many) return;
      for (std::size_t word = first; word < first + length; ++word) is_boilerplate[word] = true;
    });
  }
  return is_boilerplate;
}

}  // namespace lmprep
