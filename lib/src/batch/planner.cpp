#include "batch/planner.hpp"

#include <fmt/core.h>

#include "base/hash.hpp"
#include "base/strings.hpp"
#include "io/digest.hpp"
#include "io/os.hpp"
#include "io/path.hpp"
#include "lmprep/dictionary.hpp"

namespace lmprep {
namespace {

/// Cuts a run of samples into batches as fairseq does. No sample alone may be above `max_tokens`.
std::vector<std::uint32_t> cut_into_batches(const Order& order, std::span<const std::uint32_t> lengths,
                                            const LoaderOptions& options) {
  std::vector<std::uint32_t> bounds = {0};
  std::uint64_t longest = 0;  // in the open batch, which starts at bounds.back()
  const auto overflows_with = [&](std::uint32_t position) {
    const std::uint64_t count = position + 1 - bounds.back();
    const std::uint64_t tokens = count * std::max<std::uint64_t>(longest, lengths[order[position]]);
    return (options.max_sentences != 0 && count > options.max_sentences) ||
           (options.max_tokens != 0 && tokens > options.max_tokens);
  };
  // Closes the open batch at the last multiple before `end`, and carries the rest into the next.
  const auto close_before = [&](std::uint32_t end) {
    const std::uint64_t count = end - bounds.back();
    const std::uint64_t multiple = options.required_batch_size_multiple;
    bounds.push_back(static_cast<std::uint32_t>(end - (count < multiple ? 0 : count % multiple)));
    longest = 0;
    for (std::uint32_t i = bounds.back(); i < end; ++i)
      longest = std::max<std::uint64_t>(longest, lengths[order[i]]);
  };

  const auto end = static_cast<std::uint32_t>(order.size());
  for (std::uint32_t position = 0; position < end; ++position) {
    while (overflows_with(position)) close_before(position);
    longest = std::max<std::uint64_t>(longest, lengths[order[position]]);
  }
  while (bounds.back() != end) close_before(end);
  return bounds;
}

}  // namespace

std::vector<std::string> checked_directories(const LoaderOptions& options) {
  const auto require = [](bool holds, std::string rule) {
    if (!holds) throw Error(ErrorKind::usage, std::move(rule));
  };
  require(options.max_tokens != 0 || options.max_sentences != 0, "set max_tokens, max_sentences or both");
  require(options.required_batch_size_multiple != 0, "required_batch_size_multiple must be at least 1");
  require(options.rank < options.world_size,
          fmt::format("rank {} is not below world_size {}", options.rank, options.world_size));
  require(!options.split.empty(), "split must not be empty");

  std::vector<std::string> directories = split_at(options.data, ':');
  for (const std::string& directory : directories) {
    require(!directory.empty(), "data must name a directory, or several as a:b:c");
    if (!os::is_directory(directory))
      throw Error(ErrorKind::not_found, "no such directory; a loader takes the one that holds the split",
                  directory);
  }
  return directories;
}

BatchPlanner::BatchPlanner(LoaderOptions options, std::vector<std::string> directories,
                           std::vector<std::string> dictionaries, Open open)
    : options_(std::move(options)),
      directories_(std::move(directories)),
      dictionaries_(std::move(dictionaries)),
      open_(std::move(open)) {}

// The lock is not held while planning, so that a fork at that time cannot leave it locked in the child.
std::shared_ptr<const BatchPlan> BatchPlanner::plan_for(std::uint32_t epoch, const std::stop_token& stop) {
  const std::string& directory = directories_[(epoch - 1) % directories_.size()];
  {
    const std::scoped_lock lock(mutex_);
    if (last_ && last_->directory == directory) return last_;
    last_.reset();
  }
  check_dictionaries(directory, stop);
  auto plan = std::make_shared<const BatchPlan>(make_plan(directory, stop));
  const std::scoped_lock lock(mutex_);
  return last_ = plan;
}

// fairseq reads only the first directory's, and would train on ids that mean other words.
void BatchPlanner::check_dictionaries(const std::string& directory, const std::stop_token& stop) const {
  if (directory == directories_[0]) return;
  for (const std::string& name : dictionaries_) {
    const std::string first = join_path(directories_[0], name);
    const std::string own = join_path(directory, name);
    if (!os::exists(first) || !os::exists(own) || digest_file(first) == digest_file(own)) continue;
    if (Dictionary::load(first, {}, stop) == Dictionary::load(own, {}, stop)) continue;
    throw Error(
        ErrorKind::data,
        fmt::format("this dictionary differs from {}; make all directories with the same --srcdict", first),
        own);
  }
}

BatchPlan BatchPlanner::make_plan(const std::string& directory, const std::stop_token& stop) const {
  BatchPlan plan{directory, open_(directory, stop)};
  const std::span<const std::uint32_t> lengths = plan.samples->lengths();
  plan.order = plan.samples->order(stop);
  if (options_.max_tokens != 0)
    std::erase_if(plan.order, [&](std::uint32_t number) { return lengths[number] > options_.max_tokens; });
  plan.bounds = cut_into_batches(plan.order, lengths, options_);
  for (const std::string_view part : {bytes_of(lengths), bytes_of(plan.order), bytes_of(plan.bounds)})
    plan.fingerprint = hash_block(part, plan.fingerprint);
  return plan;
}

}  // namespace lmprep
