#include "batch/fairseq/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/hash.hpp"
#include "base/require.hpp"
#include "base/strings.hpp"
#include "batch/fairseq/defaults.hpp"
#include "batch/fingerprint.hpp"
#include "dataset/compatibility/check.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// Cuts a run of samples into batches as fairseq does. No sample alone may be above `max_tokens`.
std::vector<std::uint32_t> cut_into_batches(const Order& order, std::span<const std::uint32_t> lengths,
                                            const LoaderOptions& options) {
  const std::uint64_t max_tokens = max_tokens_of(options);
  const std::uint64_t multiple = batch_size_multiple_of(options);
  std::vector<std::uint32_t> bounds = {0};
  std::uint64_t longest = 0;  // in the open batch, which starts at bounds.back()
  const auto overflows_with = [&](std::uint32_t position) {
    const std::uint64_t count = position + 1 - bounds.back();
    const std::uint64_t tokens = count * std::max<std::uint64_t>(longest, lengths[order[position]]);
    return (options.max_sentences != 0 && count > options.max_sentences) ||
           (max_tokens != 0 && tokens > max_tokens);
  };
  // Closes the open batch at the last multiple before `end`, and carries the rest into the next.
  const auto close_before = [&](std::uint32_t end) {
    const std::uint64_t count = end - bounds.back();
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

void check_special_ids(const Dataset& dataset, const LoaderOptions& options) {
  const Format& format = format_of(dataset);
  if (!format.has_documents()) return;
  const std::string prefix = dataset.prefixes().front();
  // fairseq's special ids are ordinary tokens to a tokenizer.
  if (!options.pad || !options.eos)
    throw Error(ErrorKind::usage,
                fmt::format("this is {}; set {} of its tokenizer", format.title,
                            dataset.delimiter() ? "pad to an id" : "pad and eos to ids"),
                prefix);
  const std::optional<std::uint32_t> delimiter = dataset.delimiter();
  if (!delimiter || *options.eos == *delimiter) return;
  throw Error(
      ErrorKind::data,
      fmt::format("eos is {}, but the dataset's delimiter is {}; set eos to that", *options.eos, *delimiter),
      prefix);
}

/// By a word of its name, as in `valid1.de-en.de` or `web_valid_text_document`.
bool is_for_evaluation(const Dataset& dataset) {
  constexpr std::array<std::string_view, 5> kSplits = {"valid", "validation", "val", "dev", "test"};
  std::string name = file_name_of(dataset.prefixes().front());
  std::ranges::replace_if(
      name, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  const std::vector<std::string> words = split_at(name, ' ');
  return std::find_first_of(words.begin(), words.end(), kSplits.begin(), kSplits.end()) != words.end();
}

/// fairseq trains without the sentences that are too long, but stops at one in a validation or test set. Of a
/// tokenizer's whole documents, most may be too long.
void check_may_skip(const BatchPlan& plan, const LoaderOptions& options) {
  const BatchPlan::Summary summary = plan.summary();
  const Dataset dataset = plan.samples->datasets().front();
  const auto refuse = [&](std::string_view remedy) {
    return Error(ErrorKind::data,
                 fmt::format("{} of {} samples are too long, and would be skipped; {}", summary.skipped,
                             plan.samples->lengths().size(), remedy),
                 dataset.prefixes().front());
  };
  if (summary.above_max_tokens != 0 && !options.max_tokens && options.skip_overlong != true)
    throw refuse(fmt::format("raise max_tokens from its default of {}", max_tokens_of(options)));
  const std::string raise = summary.above_max_tokens != 0
                                ? "raise max_tokens"
                                : "raise tokens_per_sample or the limits on positions";
  if (plan.order().empty() && options.skip_overlong != true) throw refuse(raise);
  const bool skips_as_fairseq = !format_of(dataset).has_documents() && !is_for_evaluation(dataset);
  if (!options.skip_overlong.value_or(skips_as_fairseq)) throw refuse(raise + ", or set skip_overlong");
}

/// Batches the samples that are neither too long nor empty.
Tables batch_samples(const Samples& samples, const LoaderOptions& options, const std::stop_token& stop) {
  const std::span<const std::uint32_t> lengths = samples.lengths();
  const std::uint64_t limit = max_tokens_of(options);
  BatchPlan::Summary summary;
  Order order = samples.order(stop);
  summary.above_max_tokens =
      std::erase_if(order, [&](std::uint32_t number) { return limit != 0 && lengths[number] > limit; });
  summary.skipped = lengths.size() - order.size();
  // Sorted by length, the empty ones would make batches without a token, whose mean loss is NaN.
  std::erase_if(order, [&](std::uint32_t number) { return samples.is_empty(number); });
  for (const std::uint32_t number : order)
    summary.longest = std::max<std::uint64_t>(summary.longest, lengths[number]);
  std::vector<std::uint32_t> bounds = cut_into_batches(order, lengths, options);

  for (const std::string_view part : {bytes_of(lengths), bytes_of(order), bytes_of(bounds)})
    summary.fingerprint = hash_block(part, summary.fingerprint);
  Fingerprint of_ids;
  for (const Dataset& dataset : samples.datasets()) of_ids.add_ids(dataset, stop);
  summary.ids_fingerprint = of_ids.value();

  Tables tables;
  tables.add(std::move(order));
  tables.add(std::move(bounds));
  tables.add(std::array{summary});
  return tables;
}

std::uint64_t key_of_batches(const Samples& samples, const LoaderOptions& options) {
  Fingerprint key = samples.inputs();
  key.add_bytes(bytes_of(std::array<std::uint64_t, 4>{
      options.seed, max_tokens_of(options), options.max_sentences, batch_size_multiple_of(options)}));
  return key.value();
}

}  // namespace

// Only the collated batch tells the order of its rows.
RowRuns BatchPlan::locate(std::size_t batch) const {
  RowRuns rows;
  const std::vector<std::int64_t> numbers = collate(batch).id;
  for (const std::int64_t number : numbers)
    rows.push_back(samples->locate(static_cast<std::uint32_t>(number)));
  return rows;
}

std::vector<std::string> checked_paths(const LoaderOptions& options) {
  require(max_tokens_of(options) != 0 || options.max_sentences != 0, "set max_tokens, max_sentences or both");
  require(batch_size_multiple_of(options) != 0, "required_batch_size_multiple must be at least 1");
  check_rank(options.rank, options.world_size);
  require(!options.split.empty(), "split must not be empty");

  std::vector<std::string> paths = split_at(options.data, ':');
  for (const std::string& path : paths)
    require(!path.empty(), "data must name a directory or a dataset's prefix, or several as a:b:c");
  return paths;
}

Dataset open_for_loader(const DatasetView& view, const LoaderOptions& options, const TableCache& cache) {
  std::optional<std::uint32_t> delimiter;
  const bool is_flat = view.first_shard().format().flat != nullptr;
  if (is_flat && options.eos) delimiter = static_cast<std::uint32_t>(*options.eos);
  Dataset dataset = map_divided(view, delimiter, cache);
  if (dataset.has_mask()) {
    throw Error(
        ErrorKind::data,
        "the dataset has a loss mask, which fairseq's batches cannot hold; load it with PackedLoader or "
        "TokenLoader",
        dataset.prefixes().front());
  }
  check_special_ids(dataset, options);
  return dataset;
}

BatchPlanner::BatchPlanner(LoaderOptions options, std::vector<std::string> directories,
                           const std::vector<Dataset>& first, std::optional<std::uint32_t> sample_length,
                           Open open)
    : options_(std::move(options)),
      directories_(std::move(directories)),
      has_even_samples_(sample_length.has_value()),
      open_(std::move(open)) {
  if (sample_length) warn_of_default_max_tokens(options_, *sample_length, warnings_);
  warn_of_default_multiple(options_, sample_length.value_or(1), warnings_);
  for (const Dataset& dataset : first) {
    first_infos_.push_back(first_info_of(dataset));
    append_warnings(dataset, warnings_);
  }
}

EpochPlan<Batch> BatchPlanner::plan(std::uint32_t epoch, const std::stop_token& stop) const {
  const EpochShuffle shuffle(epoch, options_.seed, options_.shuffle);
  const std::shared_ptr<const BatchPlan> batches = batches_for(epoch, stop);
  const auto order = std::make_shared<const Order>(shuffle.order_of(batches->batches(), stop));
  const BatchPlan::Summary summary = batches->summary();
  const std::uint64_t without_ids = hash_block(bytes_of(*order), summary.fingerprint);
  const std::uint64_t with_ids = hash_block(bytes_of(std::array{summary.ids_fingerprint}), without_ids);
  const auto collate = [batches, order](ItemRange items) {
    return items.count != 0 ? batches->collate((*order)[items.first]) : Batch{};
  };
  const auto locate = [batches, order](ItemRange items) {
    return items.count != 0 ? batches->locate((*order)[items.first]) : RowRuns{};
  };
  return {.sampler = {.items = order->size(),
                      .rank = options_.rank,
                      .world_size = options_.world_size,
                      .last_step = options_.drop_last ? LastStep::drop : LastStep::spread},
          .key = {.counted = ItemKind::batches,
                  .fingerprint = Fingerprint::for_state(with_ids),
                  .files_digest = batches->files_digest,
                  .covers = "the data, the seed or the batch sizes",
                  .older_fingerprint = Fingerprint::for_state(without_ids)},
          .collate = collate,
          .locate = locate,
          .skipped = summary.skipped,
          .warnings = batches->warnings};
}

// The lock is not held while planning, so that a fork at that time cannot leave it locked in the child.
std::shared_ptr<const BatchPlan> BatchPlanner::batches_for(std::uint32_t epoch,
                                                           const std::stop_token& stop) const {
  const std::string& directory = directories_[(epoch - 1) % directories_.size()];
  {
    const std::scoped_lock lock(mutex_);
    if (last_ && last_->directory == directory) return last_;
    last_.reset();
  }
  auto plan = std::make_shared<const BatchPlan>(make_plan(directory, stop));
  const std::scoped_lock lock(mutex_);
  return last_ = plan;
}

// fairseq reads only the first directory's dictionaries, and would train on ids that mean other words.
void BatchPlanner::compare_with_first_directory(BatchPlan& plan) const {
  if (plan.directory == directories_[0]) return;
  const std::vector<Dataset> datasets = plan.samples->datasets();
  for (std::size_t side = 0; side < std::min(datasets.size(), first_infos_.size()); ++side) {
    CompatibilityCheck compatibility(Use::read_as_one,
                                     [&](const Message& warning) { plan.warnings.push_back(warning); });
    compatibility.add(first_infos_[side]);
    compatibility.add(first_info_of(datasets[side]));
  }
}

BatchPlan BatchPlanner::make_plan(const std::string& directory, const std::stop_token& stop) const {
  BatchPlan plan{directory};
  const TableCache cache = cache_in(options_.cache, plan.warnings, stop);
  plan.samples = open_(directory, cache);
  compare_with_first_directory(plan);
  for (const Dataset& dataset : plan.samples->datasets()) append_warnings(dataset, plan.warnings);
  plan.files_digest = files_digest_of(plan.samples->datasets());
  const auto key = [&] { return key_of_batches(*plan.samples, options_); };
  plan.tables = cache.get("batches", key, [&] { return batch_samples(*plan.samples, options_, stop); });

  const BatchPlan::Summary summary = plan.summary();
  if (summary.skipped != 0) {
    check_may_skip(plan, options_);
    plan.warnings.push_back({fmt::format(
        "{} samples are too long for max_tokens or the task, and are skipped", summary.skipped)});
  }
  if (!has_even_samples_ && plan.order().size() * summary.longest > max_tokens_of(options_))
    warn_of_default_max_tokens(options_, static_cast<std::uint32_t>(summary.longest), plan.warnings);
  return plan;
}

}  // namespace lmprep
