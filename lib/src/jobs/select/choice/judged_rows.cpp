#include "jobs/select/choice/judged_rows.hpp"

#include "jobs/select/choice/memory.hpp"
#include "jobs/select/steps/where.hpp"

namespace lmprep {

JudgedRows::JudgedRows(Job& job, const SelectPlan& plan, const BlockSource& stats, Outcome& outcome)
    : measures(plan.form()), plan_(plan), stop_(job.stop()), source_(stats), blocks_(stats.list(kRowStats)) {
  const RowSet& set = plan.set();
  for (std::size_t shard = 0; shard < set.shards.size(); ++shard) {
    if (set.shards[shard].input == first_units_.size()) first_units_.push_back(set.units.first_of(shard));
  }
  first_units_.push_back(set.units.size());
  survey(outcome);
  require_memory_for_rows(job, plan, unit_starts_.back(), 0);
  reasons.reserve(unit_starts_.back());
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    load_block(block);
    reasons.insert(reasons.end(), stats_.reasons.begin(), stats_.reasons.end());
  }
}

void JudgedRows::survey(Outcome& outcome) {
  const std::vector<RowFile>& files = plan_.set().files;
  const std::size_t keys = plan_.where ? plan_.where->comparisons().size() : 0;
  std::vector<std::string> keys_met(first_units_.size(), std::string(keys, 0));  // by input
  outcome.file_hashes.resize(files.size());
  unit_starts_.reserve(plan_.set().units.size() + 1);
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    load_block(block);
    for (const RowStats::Unit& unit : stats_.units) unit_starts_.push_back(unit_starts_.back() + unit.rows);
    for (const DigestShare& share : stats_.digest_shares) outcome.file_hashes.at(share.file) += share.hash;
    if (!stats_.test_hash.empty()) outcome.test_hash = stats_.test_hash;
    for (std::size_t i = 0; keys != 0 && i < stats_.keys_met.size(); ++i) {
      const std::size_t input = part_holding(first_units_, blocks_[block].order + i / keys);
      if (stats_.keys_met[i] != 0) keys_met[input][i % keys] = 1;
    }
  }
  for (std::size_t file = 0; file < files.size(); ++file) {
    const Digest found{files[file].status.size, outcome.file_hashes[file]};
    if (files[file].listed) check_digest(found, *files[file].listed, files[file].path);
  }
  if (plan_.where) check_keys(keys_met);
}

void JudgedRows::check_keys(const std::vector<std::string>& keys_met) const {
  for (std::size_t input = 0; input < plan_.inputs.names.size(); ++input) {
    if (first_row_of(input) != first_row_of(input + 1))
      refuse_unknown_keys(*plan_.where, keys_met[input], plan_.inputs.names[input]);
  }
}

// An input without rows begins where the next one does, so the last that begins by this row holds it.
InputRow JudgedRows::in_input(std::uint64_t row) const {
  const auto after =
      std::ranges::upper_bound(first_units_, row, {}, [&](std::size_t unit) { return unit_starts_[unit]; });
  const auto input = static_cast<std::size_t>(after - first_units_.begin()) - 1;
  return {input, row - first_row_of(input)};
}

void JudgedRows::load_block(std::size_t number) {
  throw_if_stopped(stop_);
  if (loaded_ != number) stats_.unpack(source_.read(blocks_[number], buffer_));
  loaded_ = number;
}

JudgedRows::UnitStats JudgedRows::load_unit(std::size_t unit) {
  const auto after = std::ranges::upper_bound(blocks_, unit, {}, &Block::order);
  load_block(static_cast<std::size_t>(after - blocks_.begin()) - 1);
  const std::size_t first = blocks_[loaded_].order;
  std::size_t pieces_before = 0;
  for (const RowStats::Unit& earlier : std::span(stats_.units).first(unit - first))
    pieces_before += earlier.pieces;
  return {stats_.measures.data() + (unit_starts_[unit] - unit_starts_[first]) * measures.count(),
          std::span(stats_.pieces).subspan(pieces_before, stats_.units[unit - first].pieces)};
}

}  // namespace lmprep
