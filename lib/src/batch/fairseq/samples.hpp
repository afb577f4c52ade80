#pragma once

#include <span>
#include <vector>

#include "batch/fingerprint.hpp"
#include "batch/opening.hpp"
#include "batch/order.hpp"
#include "batch/trace.hpp"
#include "lmprep/dataset.hpp"
#include "lmprep/dictionary.hpp"
#include "lmprep/loader.hpp"

namespace lmprep {

/// What a task makes of the datasets in one directory. Thread-safe.
class Samples {
 public:
  virtual ~Samples() = default;

  /// The text, or the source and then the target.
  virtual std::vector<Dataset> datasets() const = 0;
  /// For a cache's key: the files, and the task's options that decide the samples and their order.
  virtual Fingerprint inputs() const = 0;
  /// What each sample counts towards `max_tokens`.
  virtual std::span<const std::uint32_t> lengths() const = 0;
  /// Whether a sample has no token to predict.
  virtual bool is_empty(std::uint32_t number) const = 0;
  /// The samples in the order in which batches take them, less those that the task finds too long.
  virtual Order order(const std::stop_token& stop) const = 0;
  virtual Batch collate(std::span<const std::uint32_t> numbers) const = 0;
  /// The tokens of a sample: its source's and then its target's, or its block.
  virtual std::vector<TokenRun> locate(std::uint32_t number) const = 0;
};

inline std::uint64_t max_tokens_of(const LoaderOptions& options) { return options.max_tokens.value_or(8192); }
inline std::uint64_t batch_size_multiple_of(const LoaderOptions& options) {
  return options.required_batch_size_multiple.value_or(8);
}
inline std::int64_t pad_of(const LoaderOptions& options) { return options.pad.value_or(Dictionary::kPad); }
inline std::int64_t eos_of(const LoaderOptions& options) { return options.eos.value_or(Dictionary::kEos); }

inline TokenMatrix padded_matrix(std::size_t rows, std::size_t columns, std::int64_t pad) {
  return {rows, columns, std::vector<std::int64_t>(rows * columns, pad)};
}

inline std::span<std::int64_t> row_of(TokenMatrix& matrix, std::size_t row) {
  return std::span(matrix.values).subspan(row * matrix.columns, matrix.columns);
}

}  // namespace lmprep
