#include "jobs/select/choice/duplicates.hpp"

#include <unordered_map>
#include <utility>

#include "jobs/select/choice/mixing.hpp"
#include "jobs/select/row_keys.hpp"

namespace lmprep {
namespace {

class DuplicateDropper {
 public:
  DuplicateDropper(Job& job, const BlockSource& links, JudgedRows& rows)
      : stop_(job.stop()),
        links_(links),
        rows_(rows),
        reasons_(rows.reasons),
        linked_(reasons_.size(), rows.first_reference()) {}

  /// A row that was dropped since its keys were sent takes no part. If it is a hub, the first row after it
  /// that is still there stands in for it.
  void follow_links(std::size_t kind) {
    RecordReceiver<RowLink> links(links_, kind);
    std::unordered_map<std::uint64_t, std::uint64_t> stand_ins;
    std::uint64_t partition = 0;
    std::uint64_t count = 0;
    while (const std::optional<RowLink> link = links.next()) {
      heed_stop(stop_, count++);
      if (std::exchange(partition, links.order()) != links.order()) stand_ins = {};
      const std::uint64_t row = rows_.number_of(link->row);
      if (is_dropped(reasons_[row])) continue;
      const std::uint64_t hub = rows_.number_of(link->hub);
      linked_.link(is_dropped(reasons_[hub]) ? stand_ins.try_emplace(hub, row).first->second : hub, row);
    }
  }

  /// A group with a reference's row goes whole. Of any other, the later rows get `reason`. A row that goes
  /// points to its original from then on, and all others start afresh.
  void drop_repeats(DropReason reason) {
    const std::uint64_t first_reference = rows_.first_reference();
    for (std::uint64_t row = 0; row < first_reference; ++row) {
      heed_stop(stop_, row);
      if (is_dropped(reasons_[row]) || linked_.parent_of(row) == row) continue;
      const DropReason own = linked_.head_of(row) >= first_reference ? DropReason::in_reference : reason;
      if (is_dropped(own)) reasons_[row] = own;
    }
    for (std::uint64_t row = 0; row < reasons_.size(); ++row) {
      heed_stop(stop_, row);
      if (!is_dropped(reasons_[row])) linked_.unlink(row);
    }
  }

  std::uint64_t original_of(std::uint64_t row) const { return linked_.parent_of(row); }

 private:
  const std::stop_token& stop_;
  const BlockSource& links_;
  const JudgedRows& rows_;
  std::vector<DropReason>& reasons_;
  LinkedRows linked_;
};

}  // namespace

LinkedRows::LinkedRows(std::uint64_t rows, std::uint64_t first_reference)
    : parents_(rows, rows), first_reference_(first_reference) {
  for (std::uint64_t row = 0; row < rows; ++row) unlink(row);
}

// The differences wrap around for the rows before the references, which so come last.
void LinkedRows::link(std::uint64_t one, std::uint64_t other) {
  one = head_of(one);
  other = head_of(other);
  if (other - first_reference_ < one - first_reference_) std::swap(one, other);
  parents_.set(other, one);
}

// Each look-up halves the path that it takes.
std::uint64_t LinkedRows::head_of(std::uint64_t row) {
  std::uint64_t head = row;
  while (parents_[head] != head) {
    parents_.set(head, parents_[parents_[head]]);
    head = parents_[head];
  }
  parents_.set(row, head);
  return head;
}

void drop_duplicates(Job& job, const SelectPlan& plan, const BlockSource& links, JudgedRows& rows,
                     const std::function<void(std::uint64_t row, std::uint64_t original)>& visit) {
  const Dedup dedup = plan.options.dedup;
  DuplicateDropper dropper(job, links, rows);
  dropper.follow_links(0);
  dropper.drop_repeats(dedup == Dedup::none ? DropReason::none : DropReason::exact_duplicate);
  if (dedup == Dedup::near) {
    for (std::size_t band = 0; band < plan.options.bands; ++band) dropper.follow_links(1 + band);
    dropper.drop_repeats(DropReason::near_duplicate);
  }
  for (std::uint64_t row = 0; visit && row < rows.first_reference(); ++row) {
    heed_stop(job.stop(), row);
    if (is_duplicate(rows.reasons[row])) visit(row, dropper.original_of(row));
  }
}

}  // namespace lmprep
