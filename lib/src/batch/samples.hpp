#pragma once

#include <span>

#include "batch/order.hpp"
#include "lmprep/dataset.hpp"
#include "lmprep/dictionary.hpp"
#include "lmprep/loader.hpp"

namespace lmprep {

/// What a task makes of the datasets in one directory. Thread-safe.
class Samples {
 public:
  virtual ~Samples() = default;

  /// What each sample counts towards `max_tokens`.
  virtual std::span<const std::uint32_t> lengths() const = 0;
  /// The samples in the order in which batches take them, less those that the task finds too long.
  virtual Order order(const std::stop_token& stop) const = 0;
  virtual Batch collate(std::span<const std::uint32_t> numbers) const = 0;
};

inline std::int64_t pad_of(const LoaderOptions& options) { return options.pad.value_or(Dictionary::kPad); }
inline std::int64_t eos_of(const LoaderOptions& options) { return options.eos.value_or(Dictionary::kEos); }

/// Throws if fairseq's special ids would be put among a tokenizer's, where they are ordinary tokens.
inline void check_special_ids(const Dataset& dataset, const LoaderOptions& options) {
  if (dataset.layout() != Layout::megatron || (options.pad && options.eos)) return;
  throw Error(ErrorKind::usage, "this is Megatron's layout; set pad and eos to ids of its tokenizer",
              dataset.prefixes()[0]);
}

inline TokenMatrix padded_matrix(std::size_t rows, std::size_t columns, std::int64_t pad) {
  return {rows, columns, std::vector<std::int64_t>(rows * columns, pad)};
}

inline std::span<std::int64_t> row_of(TokenMatrix& matrix, std::size_t row) {
  return std::span(matrix.values).subspan(row * matrix.columns, matrix.columns);
}

}  // namespace lmprep
