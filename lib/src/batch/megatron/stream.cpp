#include "batch/megatron/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "batch/order.hpp"
#include "io/digest.hpp"

namespace lmprep::megatron {
namespace {

constexpr std::size_t kLengthsInBlock = 8192;

/// Calls `visit(first, lengths)` for runs of all sentences in order, with their lengths unchecked.
template <class Visit>
void for_each_block_of_lengths(const Dataset& dataset, const Visit& visit) {
  std::vector<std::int64_t> wide(kLengthsInBlock);
  std::vector<std::uint32_t> lengths;
  std::uint64_t first = 0;
  for (std::size_t shard = 0; first < dataset.size(); ++shard) {
    const IntView stored = dataset.stored_sizes(shard);
    const Slices blocks{stored.size, kLengthsInBlock};
    for (std::size_t block = 0; block < blocks.count(); ++block) {
      stored.subview(blocks.begin(block), blocks.size(block)).copy_to(wide.data());
      lengths.assign(wide.data(), wide.data() + blocks.size(block));
      visit(first, std::span<const std::uint32_t>(lengths));
      first += lengths.size();
    }
  }
}

template <class Item>
void shuffle_in_two(Buffer<Item>& items, std::size_t cut, NumpyShuffler& shuffler,
                    const std::stop_token& stop) {
  shuffler.shuffle(std::span(items).first(cut), stop);
  shuffler.shuffle(std::span(items).subspan(cut), stop);
}

}  // namespace

StreamPlan::StreamPlan(Dataset dataset, const StreamRequest& request, const std::stop_token& stop)
    : dataset_(std::move(dataset)), request_(request) {
  survey_lengths(stop);
  if (tokens_in_epoch_ == 0) {
    throw refusal(
        fmt::format("this part of the split has no tokens: it gets {} of the dataset's {} sequences",
                    sequences_in_epoch(), dataset_.size()));
  }
  count_epochs();
  check_size();
  if (dataset_.has_mask()) leave_out_untrained_samples(stop);
}

void StreamPlan::check_size() const {
  if (samples() == 0) {
    throw refusal(
        fmt::format("this part of the split has {} tokens, but one sample takes {}; lower "
                    "sequence_length, or set num_samples to repeat a dataset that is alone or has a weight",
                    tokens_in_epoch_, request_.sequence_length + 1));
  }
  if (dataset_.size() > UINT32_MAX || epochs_ > UINT32_MAX / sequences_in_epoch() || samples() > UINT32_MAX) {
    throw refusal(
        fmt::format("{} epochs of {} sequences, for {} samples, are above the limit of {} sequences or "
                    "samples from one dataset; lower num_samples, or blend parts of the dataset",
                    epochs_, sequences_in_epoch(), samples(), UINT32_MAX));
  }
}

void StreamPlan::survey_lengths(const std::stop_token& stop) {
  Digester digester;  // gives the same wherever shards divide the lengths
  std::uint64_t all_tokens = 0;
  for_each_block_of_lengths(dataset_, [&](std::uint64_t first, std::span<const std::uint32_t> lengths) {
    throw_if_stopped(stop);
    digester.add(first * sizeof(std::uint32_t), bytes_of(lengths));
    const auto in_block = [&](std::uint64_t sentence) {
      return lengths.data() + (std::clamp<std::uint64_t>(sentence, first, first + lengths.size()) - first);
    };
    tokens_in_epoch_ = std::accumulate(in_block(request_.sequences.begin), in_block(request_.sequences.end),
                                       tokens_in_epoch_);
    all_tokens = std::accumulate(lengths.begin(), lengths.end(), all_tokens);
  });
  lengths_digest_ = digester.finish().hash;
  if (all_tokens != dataset_.tokens()) dataset_.checked_sizes(stop);  // which throws, and says where
}

void StreamPlan::count_epochs() {
  if (!request_.least_samples) return;
  const std::uint64_t wanted = *request_.least_samples;
  epochs_ = divide_up(wanted * request_.sequence_length + 1, tokens_in_epoch_);
  mixed_epochs_ = epochs_;
  if (epochs_ == 1) return;
  const std::uint64_t from_last_epoch = wanted - samples_in(epochs_ - 1);
  const auto most_of_an_epoch = static_cast<std::uint64_t>(0.8 * static_cast<double>(samples_in(1)));
  if (from_last_epoch < most_of_an_epoch) mixed_epochs_ = epochs_ - 1;
}

void StreamPlan::add_to(Fingerprint& fingerprint) const {
  fingerprint.add_bytes(bytes_of(
      std::array<std::uint64_t, 7>{lengths_digest_, request_.sequences.begin, request_.sequences.end,
                                   request_.sequence_length, request_.seed, epochs_, mixed_epochs_}));
  if (untrained_samples_ != 0) fingerprint.add_bytes(bytes_of(masked_index_.value().samples));
}

void StreamPlan::leave_out_untrained_samples(const std::stop_token& stop) {
  const std::uint64_t wanted = request_.least_samples.value_or(1);
  while (true) {
    StreamIndex index = index_all_samples(stop);
    const std::uint64_t all = index.samples.size();
    const SampleStart* const end =
        std::remove_if(index.samples.begin(), index.samples.end(), [&](const SampleStart& start) {
          throw_if_stopped(stop);
          return !has_loss(index.sequences, start);
        });
    const auto trained = static_cast<std::uint64_t>(end - index.samples.begin());
    if (trained == 0) throw refusal("no sample has a label to train on; check the dataset's loss mask");
    if (trained >= wanted) {
      index.samples.resize(trained);
      untrained_samples_ = all - trained;
      masked_index_ = std::move(index);
      return;
    }
    // This is more than `all`, so each round adds at least one epoch.
    const double needed =
        std::ceil(static_cast<double>(all) * static_cast<double>(wanted) / static_cast<double>(trained));
    request_.least_samples = static_cast<std::uint64_t>(std::min(needed, 0x1p32));
    count_epochs();
    check_size();
  }
}

bool StreamPlan::has_loss(std::span<const std::uint32_t> stream, const SampleStart& start) const {
  bool found = false;
  std::optional<std::int64_t> last_id;  // of the piece before; the sample's first token is no label
  const auto search = [&](std::uint32_t sentence, std::size_t offset, const IntView& ids) {
    if (found) return;
    const auto* mask = static_cast<const char*>(dataset_.mask(sentence).data) + offset;
    for (std::size_t i = last_id ? 0 : 1; i < ids.size && !found; ++i) {
      if (mask[i] == 0) continue;
      const std::int64_t before = i == 0 ? last_id.value() : ids[i - 1];
      found = before != request_.masked_eod && ids[i] != request_.pad;
    }
    last_id = ids[ids.size - 1];
  };
  for_each_piece(dataset_, stream, start, request_.sequence_length + std::size_t{1}, search);
  return found;
}

StreamIndex StreamPlan::build(const std::stop_token& stop) const {
  if (!masked_index_) return index_all_samples(stop);
  StreamIndex copy;
  copy.sequences.append(masked_index_->sequences);
  copy.samples.append(masked_index_->samples);
  return copy;
}

StreamIndex StreamPlan::index_all_samples(const std::stop_token& stop) const {
  StreamIndex index;
  index.sequences.reserve(epochs_ * sequences_in_epoch());
  for (std::uint64_t epoch = 0; epoch < epochs_; ++epoch) {
    throw_if_stopped(stop);
    const std::span<std::uint32_t> numbers = index.sequences.extend(sequences_in_epoch());
    std::iota(numbers.begin(), numbers.end(), static_cast<std::uint32_t>(request_.sequences.begin));
  }
  NumpyShuffler shuffler(request_.seed);
  shuffle_in_two(index.sequences, mixed_epochs_ * sequences_in_epoch(), shuffler, stop);
  // Megatron shuffles the samples' numbers. Shuffling their starts gives the same order without that table.
  index.samples = find_starts(index.sequences, stop);
  shuffle_in_two(index.samples, samples_in(mixed_epochs_), shuffler, stop);
  return index;
}

Buffer<SampleStart> StreamPlan::find_starts(const Buffer<std::uint32_t>& sequences,
                                            const std::stop_token& stop) const {
  const std::vector<std::uint32_t> lengths = dataset_.checked_sizes(stop);
  Buffer<SampleStart> starts(samples_in(epochs_));
  std::size_t found = 0;
  std::uint64_t offset = 0;  // of the next sample, from the start of the sequence at hand
  std::vector<std::uint32_t> gathered(kLengthsInBlock);
  const Slices blocks{sequences.size(), kLengthsInBlock};
  for (std::size_t block = 0; block < blocks.count(); ++block) {
    throw_if_stopped(stop);
    // A loop of its own, without a branch to guess, so that its cache misses overlap.
    const std::size_t first = blocks.begin(block);
    const std::size_t count = blocks.size(block);
    for (std::size_t i = 0; i < count; ++i) gathered[i] = lengths[sequences[first + i]];
    for (std::size_t i = 0; i < count; ++i) {
      for (; offset < gathered[i]; offset += request_.sequence_length) {
        if (found == starts.size()) return starts;
        starts[found] = {.sequence = static_cast<std::uint32_t>(first + i),
                         .offset = static_cast<std::uint32_t>(offset)};
        ++found;
      }
      offset -= gathered[i];
    }
  }
  return starts;
}

}  // namespace lmprep::megatron
