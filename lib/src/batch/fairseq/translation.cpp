// Samples for translation: a sentence with its counterpart.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/require.hpp"
#include "batch/fairseq/planner.hpp"
#include "dataset/names.hpp"
#include "dataset/resolve/resolve.hpp"
#include "io/path.hpp"
#include "lmprep/dataset.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {
namespace {

struct ParallelText {
  Dataset source;
  std::optional<Dataset> target;

  std::vector<Dataset> sides() const { return target ? std::vector{source, *target} : std::vector{source}; }
};

void infer_languages(const std::string& directory, TranslationOptions& task) {
  if (task.source_lang.empty() != task.target_lang.empty())
    throw Error(ErrorKind::usage, "set both source_lang and target_lang, or neither");
  if (!task.source_lang.empty()) return;
  std::set<std::pair<std::string, std::string>> pairs;
  for (const std::string& stem : stems_in(directory)) {
    if (const auto name = parse_pair_name(stem)) pairs.emplace(name->source, name->target);
  }
  if (pairs.empty())
    throw Error(ErrorKind::not_found,
                "the directory holds no language pair; a single text takes LanguageModelLoader", directory);
  if (pairs.size() != 1) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the directory holds {} language pairs; set source_lang and target_lang", pairs.size()),
        directory);
  }
  std::tie(task.source_lang, task.target_lang) = *pairs.begin();
}

/// The prefixes of the source and the target. A pair that was made for the other direction serves too.
std::pair<std::string, std::string> find_sides(const std::string& directory, const std::string& split,
                                               const TranslationOptions& task) {
  const auto sides = [&](const PairName& name) {
    return std::pair(join_path(directory, name.stem_of(task.source_lang)),
                     join_path(directory, name.stem_of(task.target_lang)));
  };
  const auto forward = sides({split, task.source_lang, task.target_lang});
  const auto backward = sides({split, task.target_lang, task.source_lang});
  return !has_bin_or_index(forward.first) && has_bin_or_index(backward.first) ? backward : forward;
}

/// Takes the split and the languages from a prefix, which is `DIR/SPLIT`, `DIR/SPLIT.SOURCE-TARGET` or that
/// and `.SOURCE`. Returns its directory.
std::string read_pair_prefix(const std::string& prefix, LoaderOptions& options, TranslationOptions& task) {
  std::optional<PairName> pair = find_named_pair(prefix);
  if (!pair) throw no_such_dataset(prefix, "directory or language pair");
  require(options.split == "train" || options.split == pair->split,
          fmt::format("split is '{}', but the prefix {} names another", options.split, prefix));
  options.split = pair->split;
  const bool names_languages = file_name_of(prefix) != pair->split;
  if (names_languages && task.source_lang.empty() && task.target_lang.empty()) {
    if (pair->language == pair->target) std::swap(pair->source, pair->target);
    task.source_lang = pair->source;
    task.target_lang = pair->target;
  }
  return directory_of(prefix);
}

/// With its first shard as often as `upsample_primary` says, if others follow it.
DatasetView view_of_side(const std::string& prefix, const LoaderOptions& options,
                         const TranslationOptions& task) {
  DatasetView view =
      open_dataset(prefix, for_mapping(combine_as_chosen(options.combine, Combine::as_trained)));
  std::vector<DatasetInfo>& shards = view.sides.front().shards;
  if (shards.size() > 1)
    shards.insert(shards.begin(), task.upsample_primary - 1, DatasetInfo(shards.front()));
  return view;
}

ParallelText open_pair(const std::string& directory, const LoaderOptions& options,
                       const TranslationOptions& task, const TableCache& cache) {
  const auto [source, target] = find_sides(directory, options.split, task);
  ParallelText text{open_for_loader(view_of_side(source, options, task), options, cache)};
  if (!has_bin_or_index(target)) return text;
  text.target = open_for_loader(view_of_side(target, options, task), options, cache);

  const std::vector<std::string> sources = text.source.prefixes();
  const std::vector<std::string> targets = text.target->prefixes();
  if (sources.size() != targets.size()) {
    const std::string& unmatched = sources.size() > targets.size() ? sources.back() : targets.back();
    const std::string missing = parse_pair_name(file_name_of(unmatched)).value().other_stem();
    throw Error(ErrorKind::not_found, "this side of the shard is missing", sibling_of(unmatched, missing));
  }
  for (std::size_t shard = 0; shard < sources.size(); ++shard) {
    const std::size_t lines = text.source.stored_sizes(shard).size;
    const std::size_t other_lines = text.target->stored_sizes(shard).size;
    if (lines == other_lines) continue;
    throw Error(ErrorKind::data,
                fmt::format("it has {}, but {} has {}", counted(lines, "sentence"), targets[shard],
                            format_count(other_lines)),
                sources[shard]);
  }
  return text;
}

/// The sizes of the sources, those of the targets, and the larger of each two.
Tables measure(const ParallelText& text, const std::stop_token& stop) {
  std::vector<std::uint32_t> sources = text.source.checked_sizes(stop);
  std::vector<std::uint32_t> targets =
      text.target ? text.target->checked_sizes(stop) : std::vector<std::uint32_t>(sources.size());
  std::vector<std::uint32_t> larger(sources.size());
  std::ranges::transform(sources, targets, larger.begin(), std::ranges::max);
  Tables tables;
  tables.add(std::move(sources));
  tables.add(std::move(targets));
  tables.add(std::move(larger));
  return tables;
}

class PairSamples final : public Samples {
 public:
  PairSamples(ParallelText text, LoaderOptions options, TranslationOptions task, const TableCache& cache)
      : text_(std::move(text)), options_(std::move(options)), task_(std::move(task)) {
    const auto key = [&] { return inputs().value(); };
    tables_ = cache.get("pairs", key, [&] { return measure(text_, cache.stop); });
    source_sizes_ = tables_.get<std::uint32_t>(0);
    target_sizes_ = tables_.get<std::uint32_t>(1);
    lengths_ = tables_.get<std::uint32_t>(2);
  }

  std::vector<Dataset> datasets() const override { return text_.sides(); }
  Fingerprint inputs() const override {
    Fingerprint key;
    for (const Dataset& side : text_.sides()) key.add_files(side);
    key.add_number(task_.max_source_positions);
    key.add_number(task_.max_target_positions);
    key.add_bytes(options_.split);
    return key;
  }
  std::span<const std::uint32_t> lengths() const override { return lengths_; }
  bool is_empty(std::uint32_t number) const override {
    const bool needs_target = text_.target && options_.split != "test";  // whose sources are all translated
    return (needs_target ? target_sizes_[number] : lengths_[number]) == 0;
  }

  Order order(const std::stop_token& stop) const override {
    // fairseq goes by the split's name here.
    Order order = options_.split == "test" ? natural_order(lengths_.size())
                                           : numpy_permutation(lengths_.size(), options_.seed, stop);
    std::erase_if(order, [&](std::uint32_t number) {
      return source_sizes_[number] > task_.max_source_positions ||
             target_sizes_[number] > task_.max_target_positions;
    });
    sort_by_length(order, target_sizes_, stop);
    sort_by_length(order, source_sizes_, stop);
    return order;
  }

  Batch collate(std::span<const std::uint32_t> numbers) const override {
    Batch batch;
    add_sources(numbers, batch);
    if (text_.target) add_targets(batch);
    return batch;
  }

  std::vector<TokenRun> locate(std::uint32_t number) const override {
    std::vector<TokenRun> runs = {run_from(text_.source, number, 0, source_sizes_[number])};
    if (text_.target) runs.push_back(run_from(*text_.target, number, 0, target_sizes_[number]));
    return runs;
  }

 private:
  static std::span<std::int64_t> place_in(std::span<std::int64_t> row, std::size_t size, bool left_pad) {
    return left_pad ? row.last(size) : row.first(size);
  }

  /// As in fairseq, a `<pad>` in the text does not count.
  std::int64_t count_tokens(std::span<const std::int64_t> ids) const {
    return std::ssize(ids) - std::ranges::count(ids, pad_of(options_));
  }

  /// The rows go by falling source length, which is known only once the ids are read.
  void add_sources(std::span<const std::uint32_t> numbers, Batch& batch) const {
    TokenMatrix unsorted = padded_matrix(numbers.size(), source_sizes_[numbers.back()], pad_of(options_));
    std::vector<std::int64_t> lengths;
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      const IntView ids = text_.source[numbers[row]];
      ids.copy_to(place_in(row_of(unsorted, row), ids.size, task_.left_pad_source).data());
      lengths.push_back(count_tokens(row_of(unsorted, row)));
    }
    Order rows = natural_order(numbers.size());
    // Not stable, since torch.sort is not: it is libstdc++'s std::sort too, and so breaks ties alike.
    std::sort(rows.begin(), rows.end(),
              [&](std::uint32_t a, std::uint32_t b) { return lengths[a] > lengths[b]; });

    batch.src_tokens = {unsorted.rows, unsorted.columns};
    std::vector<std::int64_t>& sorted = batch.src_tokens.values;
    sorted.reserve(unsorted.values.size());
    for (const std::uint32_t row : rows) {
      const std::span<const std::int64_t> ids = row_of(unsorted, row);
      sorted.insert(sorted.end(), ids.begin(), ids.end());
      batch.id.push_back(numbers[row]);
      batch.src_lengths.push_back(lengths[row]);
      batch.ntokens += static_cast<std::uint64_t>(lengths[row]);
    }
  }

  void add_targets(Batch& batch) const {
    std::uint32_t longest = 0;
    for (const std::int64_t number : batch.id) longest = std::max(longest, target_sizes_[number]);
    batch.target = padded_matrix(batch.id.size(), longest, pad_of(options_));
    batch.prev_output_tokens = batch.target;
    for (std::size_t row = 0; row < batch.id.size(); ++row) {
      const IntView ids = (*text_.target)[batch.id[row]];
      if (ids.size == 0) continue;
      const auto target = place_in(row_of(batch.target, row), ids.size, task_.left_pad_target);
      const auto previous = place_in(row_of(batch.prev_output_tokens, row), ids.size, task_.left_pad_target);
      ids.copy_to(target.data());
      previous[0] = eos_of(options_);
      std::copy(target.begin(), target.end() - 1, previous.begin() + 1);
    }
    batch.ntokens = static_cast<std::uint64_t>(count_tokens(batch.target.values));
  }

  ParallelText text_;
  LoaderOptions options_;
  TranslationOptions task_;
  Tables tables_;
  std::span<const std::uint32_t> source_sizes_;
  std::span<const std::uint32_t> target_sizes_;  ///< Zeros without a target.
  std::span<const std::uint32_t> lengths_;
};

std::shared_ptr<BatchPlanner> pair_planner(LoaderOptions options, TranslationOptions task) {
  if (task.upsample_primary == 0) throw Error(ErrorKind::usage, "upsample_primary must be at least 1");
  std::vector<std::string> directories = checked_paths(options);
  std::set<std::string> splits;
  for (std::string& path : directories) {
    if (!os::is_directory(path)) path = read_pair_prefix(path, options, task);
    splits.insert(options.split);
  }
  require(splits.size() == 1, "the prefixes in data must name the same split");
  if (options.split != "train") directories.resize(1);  // as fairseq does, in this task only
  infer_languages(directories[0], task);
  options.eos = given_delimiter(options.delimiter, "eos", options.eos);
  const std::string source = find_sides(directories[0], options.split, task).first;
  if (!options.eos) options.eos = view_of_side(source, options, task).first_shard().delimiter();
  const std::vector<Dataset> first = open_pair(directories[0], options, task, {options.cache}).sides();
  const auto open = [options, task](const std::string& directory, const TableCache& cache) {
    return std::make_unique<PairSamples>(open_pair(directory, options, task, cache), options, task, cache);
  };
  return std::make_shared<BatchPlanner>(options, directories, first, std::nullopt, open);
}

}  // namespace

TranslationLoader::TranslationLoader(const LoaderOptions& options, const TranslationOptions& task)
    : Loader(reporting_lack_of_memory(kIndexNeedsMemory, [&] { return pair_planner(options, task); })) {}

}  // namespace lmprep
