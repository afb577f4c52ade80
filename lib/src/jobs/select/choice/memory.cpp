#include "jobs/select/choice/memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "jobs/select/choice/number_array.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {
namespace {

/// For the reason, a draw's two bits, and the least that a stretch takes.
constexpr std::uint64_t kFurtherBytesForRow = 3;

std::uint64_t bytes_for_rows(const SelectPlan& plan, std::uint64_t rows_in, std::uint64_t rows_out) {
  const auto with_numbers = [](std::uint64_t rows) {
    return rows * (NumberArray::bytes_each(rows) + kFurtherBytesForRow);
  };
  const bool shuffles = plan.options.shuffle && !plan.options.dry_run;
  const std::uint64_t to_choose = plan.compares_rows() || plan.mixes() ? with_numbers(rows_in) : rows_in;
  if (!shuffles) return to_choose;
  return std::max(to_choose, rows_in + with_numbers(rows_out) - rows_out);
}

/// The rest is for the exchange, the tokenizer and the workers' buffers.
std::uint64_t room_for_rows(const Budget& budget) {
  return budget.total_bytes - budget.spill_bytes -
         std::min<std::uint64_t>(budget.total_bytes / 8, 256 * kMiB);
}

}  // namespace

void require_memory_for_rows(const Job& job, const SelectPlan& plan, std::uint64_t rows_in,
                             std::uint64_t rows_out) {
  const std::uint64_t rows = std::max(rows_in, rows_out);
  const std::string remedy = rows_out > rows_in ? "lower --tokens" : "select from fewer rows at a time";
  if (rows > NumberArray::kLimit) {
    throw Error(ErrorKind::memory, fmt::format("{} rows are more than the 2^40 that one job takes; {}",
                                               format_count(rows), remedy));
  }
  const std::uint64_t bytes = bytes_for_rows(plan, rows_in, rows_out);
  if (bytes <= room_for_rows(job.budget())) return;
  // As room_for_rows() leaves at least five eighths, and all but a fixed amount.
  const auto workers = static_cast<std::uint64_t>(job.budget().workers);
  const std::uint64_t enough = std::min(bytes / 5 * 8, bytes + kGiB + workers * 32 * kMiB);
  throw Error(ErrorKind::memory,
              fmt::format("{} rows need more than the {} MiB of memory that the job has; give it {} MiB "
                          "(--memory, srun --mem), or {}",
                          format_count(rows), job.budget().total_bytes / kMiB, enough / kMiB + 1, remedy));
}

// A mix with weights may repeat short or long rows, which shows only once they are counted.
void require_memory_for_plan(const Job& job, const SelectPlan& plan) {
  const std::uint64_t rows_in = plan.set().known_rows();
  double rows_out = 0;
  double tokens = 0;
  for (const RowShard& shard : plan.set().shards) {
    if (plan.is_reference(shard) || !plan.options.weights.empty()) continue;
    rows_out += static_cast<double>(shard.known_rows);
    tokens += static_cast<double>(shard.tokens);
  }
  if (plan.options.split_long)
    rows_out = std::max(rows_out, tokens / static_cast<double>(*plan.options.split_long));
  if (plan.options.tokens && tokens != 0) rows_out *= static_cast<double>(*plan.options.tokens) / tokens;
  require_memory_for_rows(job, plan, rows_in, static_cast<std::uint64_t>(rows_out));
}

// A job that runs whole saves passes where it has the memory. The one task that chooses for a cluster does
// not, so that it can be given a node by the number of rows alone.
std::uint64_t bytes_for_stretch(const Job& job, const SelectPlan& plan, std::uint64_t rows) {
  const std::uint64_t least = std::max<std::uint64_t>(rows + rows / 2, 4 * job.budget().chunk_bytes);
  if (plan.is_sharded) return least;
  const std::uint64_t room = room_for_rows(job.budget());
  const std::uint64_t taken = bytes_for_rows(plan, std::max(rows, plan.set().known_rows()), rows);
  return least + (room - std::min(room, taken)) / 2;
}

}  // namespace lmprep
