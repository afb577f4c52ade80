#include "batch/megatron/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "batch/order.hpp"
#include "dataset/mapped/internals.hpp"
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

std::uint64_t tokens_in(const Dataset& dataset, SentenceRange sequences) {
  const std::uint64_t first = DatasetInternals::first_token(dataset, sequences.begin);
  const std::uint64_t end = DatasetInternals::first_token(dataset, sequences.end);
  if (end < first) dataset.checked_sizes();  // which throws, and says where
  return end - first;
}

std::uint64_t epochs_for(const StreamRequest& request, std::uint64_t tokens_in_epoch) {
  return divide_up(request.least_samples.value_or(0) * request.sequence_length + 1, tokens_in_epoch);
}

Tables tables_of(StreamIndex index) {
  Tables tables;
  tables.add(std::move(index.sequences));
  tables.add(std::move(index.samples));
  return tables;
}

}  // namespace

bool fits_an_index(const Dataset& dataset, const StreamRequest& request) {
  if (dataset.size() > UINT32_MAX || request.least_samples.value_or(0) > UINT32_MAX) return false;
  const std::uint64_t tokens = tokens_in(dataset, request.sequences);
  if (tokens == 0) return true;
  const std::uint64_t epochs = epochs_for(request, tokens);
  return epochs <= UINT32_MAX / (request.sequences.end - request.sequences.begin) &&
         (epochs * tokens - 1) / request.sequence_length <= UINT32_MAX;
}

StreamPlan::StreamPlan(Dataset dataset, const StreamRequest& request, const TableCache& cache,
                       const std::stop_token& stop)
    : dataset_(std::move(dataset)), request_(request) {
  if (request.avoids_index && !dataset_.has_mask()) {
    const std::uint64_t tokens = tokens_in(dataset_, request.sequences);
    if (tokens > request.sequence_length) {
      tokens_in_epoch_ = tokens;
      first_token_ = DatasetInternals::first_token(dataset_, request.sequences.begin);
      return;
    }
  }
  survey_lengths(stop);
  if (tokens_in_epoch_ == 0) {
    throw refusal(
        fmt::format("this part of the split has no tokens: it gets {} of the dataset's {} sequences",
                    sequences_in_epoch(), dataset_.size()));
  }
  count_epochs();
  check_size();
  if (dataset_.has_mask()) leave_out_untrained_samples(cache, stop);
}

void StreamPlan::check_size() const {
  if (samples() == 0) {
    throw refusal(
        fmt::format("this part of the split has {} tokens, but one sample takes {}; lower "
                    "sequence_length, or set num_samples to repeat a dataset that is alone or has a weight",
                    tokens_in_epoch_, request_.sequence_length + 1));
  }
  if (!fits_an_index(dataset_, request_)) {
    throw refusal(
        fmt::format("{} epochs of {} sequences, for {} samples, are above the limit of {} sequences or "
                    "samples from one dataset with a mask; lower num_samples, or blend parts of the dataset",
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
  epochs_ = epochs_for(request_, tokens_in_epoch_);
  mixed_epochs_ = epochs_;
  if (epochs_ == 1) return;
  const std::uint64_t from_last_epoch = wanted - samples_in(epochs_ - 1);
  const auto most_of_an_epoch = static_cast<std::uint64_t>(0.8 * static_cast<double>(samples_in(1)));
  if (from_last_epoch < most_of_an_epoch) mixed_epochs_ = epochs_ - 1;
}

void StreamPlan::add_to(Fingerprint& fingerprint) const {
  if (first_token_) {
    // Sentences do not matter here, and all their lengths would take long to read.
    fingerprint.add_bytes(bytes_of(std::array<std::uint64_t, 4>{*first_token_, tokens_in_epoch_,
                                                                request_.sequence_length, request_.seed}));
    return;
  }
  fingerprint.add_bytes(bytes_of(
      std::array<std::uint64_t, 7>{lengths_digest_, request_.sequences.begin, request_.sequences.end,
                                   request_.sequence_length, request_.seed, epochs_, mixed_epochs_}));
  if (untrained_samples_ != 0) fingerprint.add_bytes(masked_index_.value().arrays()[kSamplesTable]);
}

// Finding them reads the mask and the ids, which the cache spares all processes but one.
void StreamPlan::leave_out_untrained_samples(const TableCache& cache, const std::stop_token& stop) {
  const auto key = [&] {
    Fingerprint inputs;
    add_to(inputs);
    inputs.add_files(dataset_);
    inputs.add_number(request_.least_samples.value_or(0));
    inputs.add_bytes(bytes_of(std::array{request_.masked_eod.value_or(-1), request_.pad.value_or(-1)}));
    return inputs.value();
  };
  masked_index_ = cache.get("trained", key, [&] { return index_trained_samples(stop); });
  const auto epochs = masked_index_->record<std::array<std::uint64_t, 2>>(kSamplesTable + 1);
  epochs_ = epochs[0];
  mixed_epochs_ = epochs[1];
  untrained_samples_ = samples_in(epochs_) - masked_index_->get<SampleStart>(kSamplesTable).size();
}

// A third table has the epochs that it took.
Tables StreamPlan::index_trained_samples(const std::stop_token& stop) {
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
      Tables tables = tables_of(std::move(index));
      tables.add(std::array{epochs_, mixed_epochs_});
      return tables;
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
  const auto search = [&](std::uint64_t sentence, std::size_t offset, const IntView& ids) {
    if (found) return;
    const IntView whole_mask = dataset_.mask(sentence);
    const auto* mask = static_cast<const char*>(whole_mask.data) + offset;
    for (std::size_t i = last_id ? 0 : 1; i < ids.size && !found; ++i) {
      if (mask[i] == 0) continue;
      const std::int64_t before = i == 0 ? last_id.value() : ids[i - 1];
      found = before != request_.masked_eod && ids[i] != request_.pad;
    }
    last_id = ids[ids.size - 1];
  };
  for_each_piece(dataset_, stream, start.place(), request_.sequence_length + std::size_t{1}, search);
  return found;
}

Tables StreamPlan::build(const std::stop_token& stop) const {
  if (masked_index_) return *masked_index_;
  return tables_of(first_token_ ? StreamIndex() : index_all_samples(stop));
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

EndlessStream::EndlessStream(const StreamPlan& plan, std::span<const SampleStart> starts)
    : dataset_(plan.dataset_),
      starts_(starts),
      first_token_(plan.first_token_),
      samples_(plan.samples()),
      sequence_length_(plan.request_.sequence_length),
      seed_(plan.request_.seed) {}

SamplePlace EndlessStream::operator[](std::uint64_t number) const {
  if (number < starts_.size()) return starts_[number].place();
  const std::uint64_t sample = permuted(number % samples_, samples_, seed_, number / samples_);
  if (!first_token_) return starts_[sample].place();
  const std::uint64_t token = *first_token_ + sample * sequence_length_;
  const std::uint64_t sentence = DatasetInternals::sentence_at(dataset_, token);
  return {.sequence = sentence,
          .offset = static_cast<std::uint32_t>(token - DatasetInternals::first_token(dataset_, sentence))};
}

}  // namespace lmprep::megatron
