#include "lmprep/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "dataset/mapped_shard.hpp"

namespace lmprep {
namespace {

template <class Stored>
void copy_as(const IntView& view, std::int64_t* __restrict out) {
  const auto* stored = static_cast<const char*>(view.data);
  const std::size_t size = view.size;
  const std::uint64_t bias = view.bias;  // unsigned, so that a damaged value wraps
  for (std::size_t i = 0; i < size; ++i)
    out[i] = static_cast<std::int64_t>(static_cast<std::uint64_t>(load<Stored>(stored + i * sizeof(Stored))) -
                                       bias);
}

/// The part that holds `position`, where part i is [starts[i], starts[i + 1]).
std::size_t part_holding(const std::vector<std::uint64_t>& starts, std::uint64_t position) {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts, position) - starts.begin()) - 1;
}

}  // namespace

std::int64_t IntView::operator[](std::size_t i) const {
  std::int64_t value = 0;
  subview(i, 1).copy_to(&value);
  return value;
}

IntView IntView::subview(std::size_t first, std::size_t count) const {
  return {static_cast<const char*>(data) + first * width, count, width, is_signed, bias};
}

void IntView::copy_to(std::int64_t* out) const {
  switch (width) {
    case 1:
      return is_signed ? copy_as<std::int8_t>(*this, out) : copy_as<std::uint8_t>(*this, out);
    case 2:
      return is_signed ? copy_as<std::int16_t>(*this, out) : copy_as<std::uint16_t>(*this, out);
    case 4:
      return is_signed ? copy_as<std::int32_t>(*this, out) : copy_as<std::uint32_t>(*this, out);
    default:
      return copy_as<std::int64_t>(*this, out);
  }
}

std::vector<std::int64_t> IntView::to_vector() const {
  std::vector<std::int64_t> values(size);
  copy_to(values.data());
  return values;
}

struct Dataset::Shards {
  std::deque<MappedShard> all;
  /// Where each shard starts, and then the total.
  std::vector<std::uint64_t> first_sentences = {0};
  std::vector<std::uint64_t> first_tokens = {0};
  std::vector<std::uint64_t> first_documents = {0};
};

Dataset::Dataset(const std::vector<std::string>& prefixes) {
  if (prefixes.empty()) throw Error(ErrorKind::usage, "a dataset needs at least one prefix");
  auto shards = std::make_shared<Shards>();
  for (const std::string& prefix : prefixes) {
    const MappedShard& shard = shards->all.emplace_back(prefix);
    shards->first_sentences.push_back(shards->first_sentences.back() + shard.sentences());
    shards->first_tokens.push_back(shards->first_tokens.back() + shard.ids().size);
    shards->first_documents.push_back(shards->first_documents.back() + shard.documents());
    if ((shard.layout() == Layout::megatron) != (shards->all.front().layout() == Layout::megatron)) {
      throw Error(ErrorKind::data,
                  fmt::format("its layout is {}, but that of {} is {}", family_of(shard.layout()).name,
                              prefixes.front(), family_of(shards->all.front().layout()).name),
                  prefix);
    }
  }
  shards_ = std::move(shards);
}

std::vector<std::string> Dataset::numbered_shards(const std::string& prefix) {
  std::vector<std::string> prefixes = {prefix};
  for (;;) {
    const std::string next = prefix + std::to_string(prefixes.size());
    // A .bin without its index is a broken shard, which must not pass for the end.
    if (!os::exists(next + ".idx") && !os::exists(next + ".bin")) return prefixes;
    prefixes.push_back(next);
  }
}

std::uint64_t Dataset::size() const { return shards_->first_sentences.back(); }
std::uint64_t Dataset::tokens() const { return shards_->first_tokens.back(); }

std::vector<std::string> Dataset::prefixes() const {
  std::vector<std::string> prefixes;
  for (const MappedShard& shard : shards_->all) prefixes.push_back(shard.prefix());
  return prefixes;
}

Layout Dataset::layout() const { return shards_->all.front().layout(); }
std::uint64_t Dataset::documents() const { return shards_->first_documents.back(); }

SentenceRange Dataset::document(std::uint64_t number) const {
  if (number >= documents())
    throw Error(ErrorKind::usage, fmt::format("there is no document {} among {}", number, documents()));
  const std::size_t shard = part_holding(shards_->first_documents, number);
  const SentenceRange own = shards_->all[shard].document(number - shards_->first_documents[shard]);
  return {shards_->first_sentences[shard] + own.begin, shards_->first_sentences[shard] + own.end};
}

IntView Dataset::operator[](std::uint64_t sentence) const {
  if (sentence >= size())
    throw Error(ErrorKind::usage, fmt::format("there is no sentence {} among {}", sentence, size()));
  const std::size_t number = part_holding(shards_->first_sentences, sentence);
  const MappedShard& shard = shards_->all[number];
  const Extent extent = shard.extent(sentence - shards_->first_sentences[number]);
  return shard.ids().subview(extent.start, extent.size);
}

void Dataset::read_tokens(std::uint64_t first, std::span<std::int64_t> out) const {
  if (first > tokens() || out.size() > tokens() - first) {
    throw Error(ErrorKind::usage,
                fmt::format("there are no {} tokens from {} on among {}", out.size(), first, tokens()));
  }
  while (!out.empty()) {
    const std::size_t number = part_holding(shards_->first_tokens, first);
    const std::size_t count = std::min<std::uint64_t>(out.size(), shards_->first_tokens[number + 1] - first);
    shards_->all[number].ids().subview(first - shards_->first_tokens[number], count).copy_to(out.data());
    first += count;
    out = out.subspan(count);
  }
}

IntView Dataset::stored_sizes(std::size_t shard) const {
  if (shard >= shards_->all.size())
    throw Error(ErrorKind::usage, fmt::format("there is no shard {} among {}", shard, shards_->all.size()));
  return shards_->all[shard].sizes();
}

std::vector<std::uint32_t> Dataset::checked_sizes(const std::stop_token& stop) const {
  std::vector<std::uint32_t> sizes;
  sizes.reserve(size());
  for (const MappedShard& shard : shards_->all) {
    for (std::uint64_t sentence = 0; sentence < shard.sentences(); ++sentence) {
      throw_if_stopped(stop);
      sizes.push_back(shard.extent(sentence).size);
    }
  }
  return sizes;
}

}  // namespace lmprep
