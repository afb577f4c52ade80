#include "lmprep/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "dataset/compatibility/check.hpp"
#include "dataset/mapped/internals.hpp"
#include "dataset/mapped/mapped_shard.hpp"
#include "dataset/recorded_tokenizer.hpp"
#include "dataset/resolve/resolve.hpp"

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

void check_given_delimiter(std::optional<std::uint32_t> given, std::uint32_t recorded,
                           const std::string& prefix) {
  if (!given || *given == recorded) return;
  throw Error(ErrorKind::usage, fmt::format("the dataset's delimiter is {}, not {}", recorded, *given),
              prefix);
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
  /// Whether a shard's first sentence belongs to the last document of the shards before it.
  bool continues(std::size_t shard) const {
    return first_documents[shard] != 0 && all[shard].begins_within_document();
  }

  void add(DatasetFiles files, std::optional<std::uint32_t> assumed_delimiter) {
    const MappedShard& shard = all.emplace_back(std::move(files), assumed_delimiter);
    const std::uint64_t new_documents = shard.documents() - (continues(all.size() - 1) ? 1 : 0);
    first_sentences.push_back(first_sentences.back() + shard.sentences());
    first_tokens.push_back(first_tokens.back() + shard.ids().size);
    first_documents.push_back(first_documents.back() + new_documents);
  }

  std::pair<const MappedShard&, Extent> locate(std::uint64_t sentence) const {
    const std::uint64_t count = first_sentences.back();
    if (sentence >= count)
      throw Error(ErrorKind::usage, fmt::format("there is no sentence {} among {}", sentence, count));
    const std::size_t number = part_holding(first_sentences, sentence);
    return {all[number], all[number].extent(sentence - first_sentences[number])};
  }

  /// The shard in which a document begins, and its number there.
  std::pair<std::size_t, std::uint64_t> locate_document(std::uint64_t number) const {
    const std::uint64_t count = first_documents.back();
    if (number >= count)
      throw Error(ErrorKind::usage, fmt::format("there is no document {} among {}", number, count));
    const std::size_t shard = part_holding(first_documents, number);
    return {shard, number - first_documents[shard] + (continues(shard) ? 1 : 0)};
  }

  RowTag tag(std::uint64_t document) const {
    const auto [shard, own_number] = locate_document(document);
    return all[shard].tag(own_number);
  }

  std::deque<MappedShard> all;
  /// Where each shard starts, and then the total.
  std::vector<std::uint64_t> first_sentences = {0};
  std::vector<std::uint64_t> first_tokens = {0};
  std::vector<std::uint64_t> first_documents = {0};
  std::optional<std::uint32_t> delimiter;
  std::vector<Message> warnings;
};

Dataset DatasetInternals::map(std::span<const DatasetView> views, std::optional<std::uint32_t> delimiter) {
  auto shards = std::make_shared<Dataset::Shards>();
  shards->delimiter = delimiter;
  CompatibilityCheck check(Use::read_as_one, [&](const Message& text) { shards->warnings.push_back(text); });
  for (const DatasetView& view : views) {
    for (const DatasetInfo& shard : view.shards()) {
      check.add(shard);
      if (const std::optional<std::uint32_t> recorded = shard.delimiter()) {
        check_given_delimiter(delimiter, *recorded, shard.prefix);
        shards->delimiter = recorded;
      }
      shards->add(DatasetFiles::reopen(shard), shards->delimiter);
    }
  }
  Dataset dataset;
  dataset.shards_ = std::move(shards);
  return dataset;
}

std::vector<std::reference_wrapper<const DatasetInfo>> DatasetInternals::shards(const Dataset& dataset) {
  std::vector<std::reference_wrapper<const DatasetInfo>> infos;
  for (const MappedShard& shard : dataset.shards_->all) infos.emplace_back(shard.info());
  return infos;
}

std::uint64_t DatasetInternals::document_of(const Dataset& dataset, std::uint64_t sentence) {
  const Dataset::Shards& shards = *dataset.shards_;
  const std::size_t shard = part_holding(shards.first_sentences, sentence);
  const std::uint64_t own_number = shards.all.at(shard).document_of(sentence - shards.first_sentences[shard]);
  return shards.first_documents[shard] + own_number - (shards.continues(shard) ? 1 : 0);
}

Dataset::Dataset(const std::vector<std::string>& prefixes, const DatasetOptions& options) {
  if (prefixes.empty()) throw Error(ErrorKind::usage, "a dataset needs at least one prefix");
  const Combine combine = combine_as_chosen(options.combine, Combine::recorded);
  *this = DatasetInternals::map(open_datasets(prefixes, for_mapping(combine)), options.delimiter);
}

std::vector<std::string> Dataset::numbered_shards(const std::string& prefix) {
  const DatasetView view = open_dataset(prefix, for_mapping(Combine::always));
  std::vector<std::string> prefixes;
  for (const DatasetInfo& shard : view.shards()) prefixes.push_back(shard.prefix);
  return prefixes;
}

std::uint64_t Dataset::size() const { return shards_->first_sentences.back(); }
std::uint64_t Dataset::tokens() const { return shards_->first_tokens.back(); }

std::vector<std::string> Dataset::prefixes() const {
  std::vector<std::string> prefixes;
  for (const MappedShard& shard : shards_->all) prefixes.push_back(shard.info().prefix);
  return prefixes;
}

Layout Dataset::layout() const { return shards_->all.front().info().format().layout; }
std::string_view Dataset::format() const { return shards_->all.front().info().format().name; }
std::optional<std::uint32_t> Dataset::delimiter() const { return shards_->delimiter; }
const std::vector<Message>& Dataset::warnings() const { return shards_->warnings; }
std::uint64_t Dataset::documents() const { return shards_->first_documents.back(); }

std::optional<Tokenizer> Dataset::tokenizer() const {
  for (const MappedShard& shard : shards_->all) {
    const DatasetInfo& info = shard.info();
    if (info.tokenizer() != nullptr) return open_recorded_tokenizer(*info.manifest, info.prefix);
  }
  return std::nullopt;
}

SentenceRange Dataset::document(std::uint64_t number) const {
  const auto [shard, own_number] = shards_->locate_document(number);
  const SentenceRange own = shards_->all[shard].document(own_number);
  const std::uint64_t first = shards_->first_sentences[shard];
  SentenceRange range{first + own.begin, first + own.end};
  for (std::size_t next = shard + 1; next < shards_->all.size(); ++next) {
    if (range.end != shards_->first_sentences[next] || !shards_->continues(next)) break;
    ++range.end;
  }
  return range;
}

std::string Dataset::origin(std::uint64_t document) const { return shards_->tag(document).origin(); }

std::string Dataset::metadata(std::uint64_t document) const {
  return std::string(shards_->tag(document).metadata);
}

IntView Dataset::operator[](std::uint64_t sentence) const {
  const auto [shard, extent] = shards_->locate(sentence);
  return shard.ids().subview(extent.start, extent.size);
}

bool Dataset::has_mask() const { return shards_->all.front().info().has(Column::mask); }

IntView Dataset::mask(std::uint64_t sentence) const {
  if (!has_mask())
    throw Error(ErrorKind::usage, "the dataset has no loss mask", shards_->all.front().info().prefix);
  const auto [shard, extent] = shards_->locate(sentence);
  return shard.column(Column::mask).subview(extent.start, extent.size);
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
