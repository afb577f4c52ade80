// Batches for training: the ones that fairseq's iterator gives, in the same order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lmprep/batches.hpp"
#include "lmprep/error.hpp"

namespace lmprep {

/// What both loaders take. The names are those of fairseq-train's flags.
struct LoaderOptions {
  /// A directory or a dataset's prefix, or several as `a:b:c`, which the epochs take in turn. For any split
  /// but "train", translation reads only `a`.
  std::string data;
  /// To a language model with the prefix P, any split but "train" means the dataset P_SPLIT.
  std::string split = "train";
  /// Whether `SPLIT1`, `SPLIT2`, ... join `SPLIT`. Unset means only for "train", as in fairseq-train.
  std::optional<bool> combine;

  /// In a batch, padding included. 0 means no limit. Unset means 8192.
  std::optional<std::uint64_t> max_tokens = {};
  std::uint64_t max_sentences = 0;  ///< 0 means no limit.
  /// Unset means 8. The loader warns if this default, or that of `max_tokens`, overrides `max_sentences`.
  std::optional<std::uint64_t> required_batch_size_multiple = {};

  std::uint32_t seed = 1;
  bool shuffle = true;  ///< The batches, anew for each epoch. fairseq validates without.
  std::uint32_t rank = 0;
  std::uint32_t world_size = 1;

  /// Unset means fairseq's, 1 and 2. For a tokenizer's ids, `eos` is the delimiter that their manifest names,
  /// and a language model pads its source with that id and its target with -100.
  std::optional<std::int64_t> pad;
  std::optional<std::int64_t> eos;

  /// Whether to drop the batches of a last step that has none for some rank.
  bool drop_last = false;
  /// Whether to skip samples that are too long, or else throw. Unset means only in training data of fairseq's
  /// own formats, as fairseq does.
  std::optional<bool> skip_overlong = {};
  std::optional<std::uint32_t> delimiter = {};  ///< The name that all loaders have for `eos`.
  /// A directory in which ranks and later runs share the batches. Empty means that each plans for itself.
  std::string cache = {};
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

using Epoch = Batches<Batch>;

class BatchPlanner;

/// The first epoch of each directory reads and checks its indexes. Copies share the batches that were planned
/// for the directory used last.
class Loader : public BatchLoader<Batch> {
 public:
  /// The ids in use: those of the options, or else of the manifest, or else fairseq's. `pad` is the target's.
  std::int64_t pad() const;
  std::int64_t eos() const;

 protected:
  explicit Loader(std::shared_ptr<const BatchPlanner> planner);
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
