// Batches for training: the ones that fairseq's iterator gives, in the same order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "lmprep/error.hpp"

namespace lmprep {

/// What both loaders take. The names are those of fairseq-train's flags.
struct LoaderOptions {
  /// A directory or a dataset's prefix, or several as `a:b:c`, which the epochs take in turn.
  std::string data;
  std::string split = "train";
  /// Whether `SPLIT1`, `SPLIT2`, ... join `SPLIT`. Unset means only for "train", as in fairseq-train.
  std::optional<bool> combine;

  std::uint64_t max_tokens = 8192;  ///< In a batch, padding included. 0 means no limit.
  std::uint64_t max_sentences = 0;  ///< 0 means no limit.
  std::uint64_t required_batch_size_multiple = 8;

  std::uint32_t seed = 1;
  bool shuffle = true;  ///< The batches, anew for each epoch. fairseq validates without.
  std::uint32_t rank = 0;
  std::uint32_t world_size = 1;

  /// Unset means fairseq's, 1 and 2. For a tokenizer's ids, `eos` is the delimiter that their manifest names,
  /// and a language model pads with it too.
  std::optional<std::int64_t> pad;
  std::optional<std::int64_t> eos;

  /// Whether to drop the batches of a last step that has none for some rank.
  bool drop_last = false;
  /// Members that were set to their default on purpose, such as "max_tokens". The loader warns if any other
  /// default overrides what was asked for.
  std::vector<std::string> chosen = {};
};

enum class BreakMode {
  none,          ///< Every `tokens_per_sample` tokens.
  complete,      ///< As many whole lines as fit.
  complete_doc,  ///< The same, but never across a blank line or the end of a document.
  eos,           ///< A line each.
};

struct LanguageModelOptions {
  std::uint32_t tokens_per_sample = 512;
  BreakMode sample_break_mode = BreakMode::none;
};

struct TranslationOptions {
  /// Both empty means the one pair that the first directory holds.
  std::string source_lang;
  std::string target_lang;
  std::uint32_t max_source_positions = 1024;
  std::uint32_t max_target_positions = 1024;
  bool left_pad_source = true;
  bool left_pad_target = false;
  /// How often `SPLIT` is repeated, if `SPLIT1` joins it.
  std::uint32_t upsample_primary = 1;
};

/// Padded ids, a row for each sample, one row after the other.
struct TokenMatrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<std::int64_t> values;
};

/// The members have fairseq's names. It owns its memory.
struct Batch {
  std::vector<std::int64_t> id;  ///< The samples' numbers.
  std::uint64_t ntokens = 0;     ///< In `target`, or else in `src_tokens`, without padding.
  TokenMatrix src_tokens;
  std::vector<std::int64_t> src_lengths;
  TokenMatrix prev_output_tokens;  ///< Without rows, except for translation with a target.
  TokenMatrix target;              ///< Without rows if the split has only a source.

  /// The last batch is empty on ranks that would otherwise take a step less, unless `drop_last` is set.
  bool empty() const { return id.empty(); }
};

/// A place in training, for a checkpoint. It is the same on every rank, and holds for any world size.
struct LoaderState {
  static constexpr std::uint32_t kVersion = 1;

  std::uint32_t version = kVersion;
  std::uint32_t epoch = 1;
  std::uint64_t batches_done = 0;  ///< In this epoch, by all ranks together.
  std::uint64_t fingerprint = 0;   ///< Of the samples' ids and lengths, their batches and the batches' order.
};

/// One rank's batches of one epoch, or of what is left of it. Each is made when it is asked for.
///
/// It never changes, so any number of threads may use it, and so may a forked process. It keeps its
/// datasets mapped, and may outlive its loader. Copies are cheap.
class Epoch {
 public:
  /// The same on every rank.
  std::size_t size() const;
  /// Throws if there is no such batch.
  Batch operator[](std::size_t step) const;

  /// Samples that no rank gets, because they are too long.
  std::uint64_t skipped() const;
  /// Reasons to doubt that this epoch's datasets belong together, and with those of the first directory.
  const std::vector<Message>& warnings() const;
  /// The place after `steps` of these batches.
  LoaderState state_after(std::size_t steps) const;

 private:
  friend class Loader;
  struct Schedule;

  explicit Epoch(std::shared_ptr<const Schedule> schedule) : schedule_(std::move(schedule)) {}

  std::shared_ptr<const Schedule> schedule_;
};

class BatchPlanner;

/// Thread-safe. Copies are cheap, and share the batches planned for the directory used last. Nothing here
/// starts a thread.
class Loader {
 public:
  /// Counted from 1. The first call for a directory reads and checks its indexes.
  Epoch epoch(std::uint32_t number, const std::stop_token& stop = {}) const;
  /// The rest of an epoch, without making the batches before it. Throws if the data or the options would
  /// give other batches than when the state was taken.
  Epoch resume(const LoaderState& state, const std::stop_token& stop = {}) const;
  /// Those of the first epoch, which are known from the start.
  const std::vector<Message>& warnings() const;
  /// The ids in use: those of the options, or else of the manifest, or else fairseq's.
  std::int64_t pad() const;
  std::int64_t eos() const;

 protected:
  explicit Loader(std::shared_ptr<BatchPlanner> planner) : planner_(std::move(planner)) {}

 private:
  std::shared_ptr<BatchPlanner> planner_;
};

/// As fairseq's task `language_modeling`.
class LanguageModelLoader : public Loader {
 public:
  explicit LanguageModelLoader(const LoaderOptions& options, const LanguageModelOptions& task = {});
};

/// As fairseq's task `translation`.
class TranslationLoader : public Loader {
 public:
  explicit TranslationLoader(const LoaderOptions& options, const TranslationOptions& task = {});
};

}  // namespace lmprep
