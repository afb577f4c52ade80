// Samples for a language model: blocks of the stream of tokens.
#include <algorithm>
#include <utility>

#include "base/require.hpp"
#include "base/stop.hpp"
#include "batch/fairseq/planner.hpp"
#include "dataset/resolve/resolve.hpp"
#include "io/path.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {
namespace {

/// What torch's losses ignore by default.
constexpr std::int64_t kIgnoredTarget = -100;

struct TokenBlocks {
  std::vector<std::uint64_t> starts;  ///< Twice the first token's number, plus 1 if it begins a line.
  std::vector<std::uint32_t> lengths;

  void add(std::uint64_t start, std::uint64_t length, bool at_line = true) {
    starts.push_back(2 * start + (at_line ? 1 : 0));
    lengths.push_back(static_cast<std::uint32_t>(length));
  }
};

TokenBlocks cut_evenly(std::span<const std::uint32_t> lines, std::uint64_t tokens, std::uint64_t limit) {
  TokenBlocks blocks;
  std::uint64_t line_start = 0;
  std::uint64_t start = 0;
  for (const std::uint32_t line : lines) {
    for (; start < line_start + line; start += limit)
      blocks.add(start, std::min(limit, tokens - start), start == line_start);
    line_start += line;
  }
  return blocks;
}

/// Packs whole lines into blocks. A line above the limit stands alone.
class LinePacker {
 public:
  explicit LinePacker(std::uint64_t limit) : limit_(limit) {}

  void add(std::uint32_t line) {
    if (length_ + line > limit_) close();
    length_ += line;
  }
  void skip(std::uint32_t line) {
    close();
    start_ += line;
  }
  void close() {
    if (length_ != 0) blocks_.add(start_, length_);
    start_ += std::exchange(length_, 0);
  }
  TokenBlocks finish() {
    close();
    return std::move(blocks_);
  }

 private:
  std::uint64_t limit_;
  TokenBlocks blocks_;
  std::uint64_t start_ = 0;
  std::uint64_t length_ = 0;
};

/// In fairseq's data a blank line, which is only its `</s>`, ends a document.
TokenBlocks pack_lines(std::span<const std::uint32_t> lines, std::uint64_t limit, bool by_document) {
  LinePacker packer(limit);
  for (const std::uint32_t line : lines) {
    if (by_document && line == 1) {
      packer.skip(line);
    } else {
      packer.add(line);
    }
  }
  return packer.finish();
}

/// Where a dataset has documents of its own, a line of one token is text like any other.
TokenBlocks pack_documents(const Dataset& dataset, std::span<const std::uint32_t> lines, std::uint64_t limit,
                           const std::stop_token& stop) {
  LinePacker packer(limit);
  for (std::uint64_t number = 0; number < dataset.documents(); ++number) {
    throw_if_stopped(stop);
    const SentenceRange document = dataset.document(number);
    for (std::uint64_t line = document.begin; line < document.end; ++line) packer.add(lines[line]);
    packer.close();
  }
  return packer.finish();
}

TokenBlocks take_each_line(std::span<const std::uint32_t> lines) {
  TokenBlocks blocks;
  std::uint64_t start = 0;
  for (const std::uint32_t line : lines) {
    blocks.add(start, line);
    start += line;
  }
  return blocks;
}

TokenBlocks cut_blocks(const Dataset& dataset, const LanguageModelOptions& task,
                       const std::stop_token& stop) {
  const std::vector<std::uint32_t> lines = dataset.checked_sizes(stop);
  if (task.sample_break_mode == BreakMode::none)
    return cut_evenly(lines, dataset.tokens(), task.tokens_per_sample);
  if (task.sample_break_mode == BreakMode::eos) return take_each_line(lines);
  const bool by_document = task.sample_break_mode == BreakMode::complete_doc;
  if (by_document && format_of(dataset).has_documents())
    return pack_documents(dataset, lines, task.tokens_per_sample, stop);
  return pack_lines(lines, task.tokens_per_sample, by_document);
}

/// `path` is a directory that holds the split, or a prefix: a dataset's, or the one that tokenize was given.
DatasetView view_of_split(const std::string& path, const LoaderOptions& options) {
  const ViewOptions how = for_mapping(combine_as_chosen(options.combine, Combine::as_trained));
  const std::string in_directory = join_path(path, options.split);
  const bool is_directory = os::is_directory(path);
  if (is_directory && !find_datasets(in_directory).empty()) return open_dataset(in_directory, how);

  // A prefix names its split, so another split must not be served the same data.
  const bool names_split = options.split == "train" || (!is_directory && options.split == file_name_of(path));
  const std::string name = names_split ? path : path + "_" + options.split;
  if (find_datasets(name).empty())
    throw is_directory ? no_such_dataset(in_directory) : no_such_dataset(name, "directory or dataset");
  DatasetView view = open_dataset(name, how);

  // Nor must `train` be served a folder's only dataset if that is for validation.
  const bool stands_in = is_directory && names_split && view.prefix != path;
  if (stands_in && is_evaluation_split(file_name_of(view.prefix))) throw no_such_dataset(in_directory);
  return view;
}

Dataset open_split(const std::string& path, const LoaderOptions& options, const TableCache& cache) {
  return open_for_loader(view_of_split(path, options), options, cache);
}

class BlockSamples final : public Samples {
 public:
  BlockSamples(Dataset dataset, LoaderOptions options, const LanguageModelOptions& task,
               std::int64_t source_pad, const TableCache& cache)
      : dataset_(std::move(dataset)), options_(std::move(options)), source_pad_(source_pad), task_(task) {
    const auto key = [&] { return inputs().value(); };
    tables_ = cache.get("blocks", key, [&] {
      TokenBlocks blocks = cut_blocks(dataset_, task, cache.stop);
      Tables tables;
      tables.add(std::move(blocks.starts));
      tables.add(std::move(blocks.lengths));
      return tables;
    });
    lengths_ = tables_.get<std::uint32_t>(kLengths);
  }

  std::vector<Dataset> datasets() const override { return {dataset_}; }
  Fingerprint inputs() const override {
    Fingerprint key;
    key.add_files(dataset_);
    key.add_number(task_.tokens_per_sample);
    key.add_number(static_cast<std::uint64_t>(task_.sample_break_mode));
    return key;
  }
  std::span<const std::uint32_t> lengths() const override { return lengths_; }
  bool is_empty(std::uint32_t number) const override { return lengths_[number] == 0; }

  // fairseq breaks ties by the permutation's values, so its inverse is the order among equals.
  Order order(const std::stop_token& stop) const override {
    const Order ranks = numpy_permutation(lengths_.size(), options_.seed, stop);
    Order order(ranks.size());
    for (std::uint32_t number = 0; number < ranks.size(); ++number) order[ranks[number]] = number;
    std::erase_if(order, [&](std::uint32_t number) { return lengths_[number] > task_.tokens_per_sample; });
    sort_by_length(order, lengths_, stop);
    return order;
  }

  Batch collate(std::span<const std::uint32_t> numbers) const override {
    const std::size_t longest = lengths_[numbers.back()];  // since they are sorted
    Batch batch{.id = {numbers.begin(), numbers.end()},
                .src_tokens = padded_matrix(numbers.size(), longest, source_pad_),
                .target = padded_matrix(numbers.size(), longest, pad_of(options_))};
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      const std::uint32_t length = lengths_[numbers[row]];
      fill(numbers[row], row_of(batch.src_tokens, row), row_of(batch.target, row).first(length));
      batch.src_lengths.push_back(length);
      batch.ntokens += length;
    }
    return batch;
  }

  std::vector<TokenRun> locate(std::uint32_t number) const override {
    return {{dataset_, start_of(number), lengths_[number]}};
  }

 private:
  enum Table { kStarts, kLengths };

  std::uint64_t start_of(std::uint32_t number) const {
    return tables_.record<std::uint64_t>(kStarts, number) / 2;
  }
  bool begins_line(std::uint32_t number) const {
    return tables_.record<std::uint64_t>(kStarts, number) % 2 != 0;
  }

  /// The source is the target, one token late.
  void fill(std::uint32_t number, std::span<std::int64_t> source, std::span<std::int64_t> target) const {
    const std::uint64_t start = start_of(number);
    dataset_.read_tokens(start, target);
    source[0] = eos_of(options_);
    if (!begins_line(number)) dataset_.read_tokens(start - 1, source.first(1));
    std::copy(target.begin(), target.end() - 1, source.begin() + 1);
  }

  Dataset dataset_;
  LoaderOptions options_;
  std::int64_t source_pad_;
  LanguageModelOptions task_;
  Tables tables_;
  std::span<const std::uint32_t> lengths_;
};

std::shared_ptr<BatchPlanner> block_planner(LoaderOptions options, const LanguageModelOptions& task) {
  require(task.tokens_per_sample != 0, "tokens_per_sample must be at least 1");
  const std::vector<std::string> paths = checked_paths(options);
  for (const std::string& path : paths) {
    if (!os::is_directory(path)) view_of_split(path, options);  // so that a slip shows before its epoch
  }
  options.eos = given_delimiter(options.delimiter, "eos", options.eos);
  std::int64_t source_pad = pad_of(options);
  if (const std::optional<std::uint32_t> delimiter =
          view_of_split(paths[0], options).first_shard().delimiter()) {
    options.eos = options.eos.value_or(*delimiter);
    // A tokenizer has no id to spare. A loss that ignored a target padded with the delimiter would never
    // learn to end a document.
    source_pad = options.pad.value_or(*delimiter);
    options.pad = options.pad.value_or(kIgnoredTarget);
  }
  const std::vector first = {open_split(paths[0], options, {options.cache})};
  const auto open = [options, task, source_pad](const std::string& path, const TableCache& cache) {
    return std::make_unique<BlockSamples>(open_split(path, options, cache), options, task, source_pad, cache);
  };
  std::optional<std::uint32_t> sample_length;
  if (task.sample_break_mode == BreakMode::none || task.sample_break_mode == BreakMode::complete)
    sample_length = task.tokens_per_sample;
  return std::make_shared<BatchPlanner>(options, paths, first, sample_length, open);
}

}  // namespace

LanguageModelLoader::LanguageModelLoader(const LoaderOptions& options, const LanguageModelOptions& task)
    : Loader(reporting_lack_of_memory(kIndexNeedsMemory, [&] { return block_planner(options, task); })) {}

}  // namespace lmprep
