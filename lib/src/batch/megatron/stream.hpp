// One dataset's samples, as Megatron's GPTDataset has them.
//
// The sequences of a split's part are repeated for as many epochs as the samples need, shuffled, and laid end
// to end: that is the stream. Sample k is the `sequence_length + 1` tokens from `k * sequence_length` on, and
// the samples are shuffled too. A last epoch of which little is needed is shuffled apart from the others in
// both steps, so that training sees all of the earlier ones.
//
// Megatron knows no loss mask. With one, a sample may lie wholly within a prompt, and a batch of such samples
// would have no loss. They are left out, and more epochs make up for them.
//
// All that needs an index, whose numbers have 32 bits. A stream without one is the sequences once, in their
// stored order, and the shuffle of its samples is computed. An index takes 4 bytes for each sequence in each
// epoch and 12 for each sample, or twice those 12 with a schedule or `total_samples`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "base/buffer.hpp"
#include "batch/fingerprint.hpp"
#include "dataset/mapped/tables.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep::megatron {

/// Where a sample begins.
struct SamplePlace {
  std::uint32_t dataset = 0;
  std::uint64_t sequence = 0;  ///< Its position in that dataset's stream.
  std::uint32_t offset = 0;    ///< Within the sequence.
};

/// The same, as an index holds it.
struct SampleStart {
  std::uint32_t dataset = 0;
  std::uint32_t sequence = 0;
  std::uint32_t offset = 0;

  SamplePlace place() const { return {dataset, sequence, offset}; }
};

/// Calls `visit(sentence, offset, ids)` for each part of a sequence among the `length` tokens from `start`
/// on. An empty `stream` stands for the stored order.
template <class Visit>
void for_each_piece(const Dataset& dataset, std::span<const std::uint32_t> stream, const SamplePlace& start,
                    std::size_t length, const Visit& visit) {
  const auto rewritten = [&] {
    return Error(ErrorKind::data, "the dataset was rewritten while it was in use",
                 dataset.prefixes().front());
  };
  std::size_t offset = start.offset;
  for (std::size_t position = start.sequence, missing = length; missing != 0; ++position) {
    if (!stream.empty() && position >= stream.size()) throw rewritten();
    const std::uint64_t sentence = stream.empty() ? position : stream[position];
    const IntView sequence = dataset[sentence];
    if (offset > sequence.size) throw rewritten();
    const IntView piece = sequence.subview(offset, std::min(missing, sequence.size - offset));
    if (piece.size != 0) visit(sentence, offset, piece);
    missing -= piece.size;
    offset = 0;
  }
}

struct StreamIndex {
  Buffer<std::uint32_t> sequences;  ///< Their numbers in the dataset.
  Buffer<SampleStart> samples;      ///< Shuffled. `dataset` is 0.
};

/// The places of those two among a stream's tables.
inline constexpr std::size_t kSequencesTable = 0;
inline constexpr std::size_t kSamplesTable = 1;

struct StreamRequest {
  SentenceRange sequences;
  std::uint32_t sequence_length = 0;
  std::optional<std::uint64_t> least_samples;  ///< Unset means one epoch.
  std::uint32_t seed = 0;
  /// What takes the loss from a label beside the mask: this id before it, or that id as the label itself.
  std::optional<std::int64_t> masked_eod;
  std::optional<std::int64_t> pad;
  /// It gets one all the same if it has a mask, or is shorter than a sample.
  bool avoids_index = false;
};

/// Whether 32 bits can number the stream's sequences and samples.
bool fits_an_index(const Dataset& dataset, const StreamRequest& request);

/// All that decides a stream. Making it reads only the sequences' lengths, and keeps none. Only for a dataset
/// with a mask does it build or find the index at once, since nothing else tells how many samples there are.
class StreamPlan {
 public:
  /// Throws if there would be no sample, or more samples or sequences than 32 bits can number.
  StreamPlan(Dataset dataset, const StreamRequest& request, const TableCache& cache,
             const std::stop_token& stop);

  const Dataset& dataset() const { return dataset_; }
  std::uint64_t samples() const { return samples_in(epochs_) - untrained_samples_; }
  /// Two requests for different numbers of samples that give the same stream add the same.
  void add_to(Fingerprint& fingerprint) const;
  /// Reads and checks the dataset's index in full. Both tables are empty for a stream without an index.
  Tables build(const std::stop_token& stop) const;

 private:
  friend class EndlessStream;

  void survey_lengths(const std::stop_token& stop);
  void count_epochs();
  void check_size() const;
  void leave_out_untrained_samples(const TableCache& cache, const std::stop_token& stop);
  Tables index_trained_samples(const std::stop_token& stop);
  bool has_loss(std::span<const std::uint32_t> stream, const SampleStart& start) const;
  StreamIndex index_all_samples(const std::stop_token& stop) const;
  Error refusal(const std::string& text) const {
    return {ErrorKind::data, text, dataset_.prefixes().front()};
  }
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
  std::uint64_t untrained_samples_ = 0;
  std::optional<Tables> masked_index_;        ///< Without those samples.
  std::optional<std::uint64_t> first_token_;  ///< Only for a stream without an index.
};

/// A stream's samples, and then the same again and again, each time in a new order.
class EndlessStream {
 public:
  /// `starts` is the plan's table of samples, and must outlive this.
  EndlessStream(const StreamPlan& plan, std::span<const SampleStart> starts);

  /// Its `dataset` is 0.
  SamplePlace operator[](std::uint64_t number) const;

 private:
  Dataset dataset_;
  std::span<const SampleStart> starts_;
  std::optional<std::uint64_t> first_token_;
  std::uint64_t samples_;
  std::uint32_t sequence_length_;
  std::uint32_t seed_;
};

}  // namespace lmprep::megatron
