// From options to what select reads and writes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jobs/select/inputs.hpp"
#include "jobs/select/words/test_sources.hpp"
#include "output/output_set.hpp"
#include "text/quality/rules.hpp"
#include "text/where/condition.hpp"

namespace lmprep {

/// The rows that are trained on, and those that are held out.
inline constexpr std::size_t kTrainingSplit = 0;
inline constexpr std::size_t kHeldOutSplit = 1;

/// What follows from the options and the inputs' headers. Every task of a sharded job makes the same.
struct SelectPlan {
  const SelectOptions& options;
  SelectInputs inputs;
  std::shared_ptr<const Condition> where = nullptr;
  TestSources tests = {};
  QualityFilters quality = {};
  /// How many parts each split is written in.
  std::size_t parts = 1;
  bool is_sharded = false;

  std::string directory = {};
  const Format* format = nullptr;
  /// By split, and then by track. A dry run has none.
  std::vector<std::vector<OutputSpec>> outputs = {};

  const RowSet& set() const { return inputs.set; }
  const RowForm& form() const { return inputs.set.form; }
  std::size_t sides() const { return inputs.sides(); }
  bool compares_rows() const { return options.dedup != Dedup::none || !inputs.references.empty(); }
  bool mixes() const { return options.tokens || !options.weights.empty(); }
  /// A part of a pair or of a chat is no example.
  bool can_cut_rows() const { return inputs.tracks.size() == 1 && inputs.tracks[0].columns.empty(); }
  bool is_reference(const RowShard& shard) const { return inputs.is_reference(shard); }
  std::size_t splits() const { return options.valid_fraction != 0 ? 2 : 1; }
  /// Whether only a delimiter will divide rows that something else divides now.
  bool is_newly_read_by_delimiter() const {
    return format->is_read_by_delimiter() && format != &inputs.format();
  }
  /// Where one of so many even shares of the units begins.
  std::size_t first_unit_of(std::size_t share, std::size_t shares) const {
    return set().units.size() * share / shares;
  }
  std::vector<std::string> stems(std::size_t split) const;
  /// For each track of each split in turn.
  std::vector<OutputSpec> all_outputs() const;
  /// Of the datasets, their dictionaries and the test texts.
  FileIdentities input_identities() const;
};

/// Makes every refusal that needs no reading. `sharding` is null for a job that runs whole.
SelectPlan plan_selection(Job& job, const SelectOptions& options, const Sharding* sharding = nullptr);
/// For a task that follows a stored plan.
SelectPlan plan_selection(Job& job, const SelectOptions& options, const Sharding& sharding,
                          ListedInputs listed);

}  // namespace lmprep
