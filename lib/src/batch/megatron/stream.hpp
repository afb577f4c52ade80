// One dataset's samples, as Megatron's GPTDataset has them.
//
// The sequences of a split's part are repeated for as many epochs as the samples need, shuffled, and laid end
// to end: that is the stream. Sample k is the `sequence_length + 1` tokens from `k * sequence_length` on, and
// the samples are shuffled too. A last epoch of which little is needed is shuffled apart from the others in
// both steps, so that training sees all of the earlier ones.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>

#include "base/buffer.hpp"
#include "batch/fingerprint.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep::megatron {

struct SampleStart {
  std::uint32_t dataset = 0;
  std::uint32_t place = 0;   ///< Among the sequences of that dataset's stream.
  std::uint32_t offset = 0;  ///< Within the sequence.
};

struct StreamIndex {
  Buffer<std::uint32_t> sequences;  ///< Their numbers in the dataset.
  Buffer<SampleStart> samples;      ///< Shuffled. `dataset` is 0.
};

struct StreamRequest {
  SentenceRange sequences;
  std::uint32_t sequence_length = 0;
  std::optional<std::uint64_t> least_samples;  ///< Unset means one epoch.
  std::uint32_t seed = 0;
};

/// All that decides a stream. Making it reads only the sequences' lengths, and keeps none.
class StreamPlan {
 public:
  /// Throws if there would be no sample, or more samples or sequences than 32 bits can number.
  StreamPlan(Dataset dataset, const StreamRequest& request, const std::stop_token& stop);

  const Dataset& dataset() const { return dataset_; }
  std::uint64_t samples() const { return samples_in(epochs_); }
  /// Two requests for different numbers of samples that give the same stream add the same.
  void add_to(Fingerprint& fingerprint) const;
  /// Reads and checks the dataset's index in full.
  StreamIndex build(const std::stop_token& stop) const;

 private:
  void survey_lengths(const std::stop_token& stop);
  void count_epochs();
  std::uint64_t sequences_in_epoch() const { return request_.sequences.end - request_.sequences.begin; }
  std::uint64_t samples_in(std::uint64_t epochs) const {
    return (epochs * tokens_in_epoch_ - 1) / request_.sequence_length;
  }
  Buffer<SampleStart> find_starts(const Buffer<std::uint32_t>& sequences, const std::stop_token& stop) const;

  Dataset dataset_;
  StreamRequest request_;
  std::uint64_t tokens_in_epoch_ = 0;
  std::uint64_t lengths_digest_ = 0;
  std::uint64_t epochs_ = 1;
  std::uint64_t mixed_epochs_ = 1;  ///< Those that are shuffled together: all, or all but the last.
};

}  // namespace lmprep::megatron
