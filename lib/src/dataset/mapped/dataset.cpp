#include "lmprep/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "base/stop.hpp"
#include "dataset/compatibility/check.hpp"
#include "dataset/mapped/internals.hpp"
#include "dataset/mapped/shard_source.hpp"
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

/// The name by which a Dataset opens the shard as its first. Nothing if it follows the one before under a
/// name.
std::optional<std::string> name_beginning_with(const DatasetInfo& shard, const DatasetView& view) {
  const std::string& first = view.first_shard().prefix;
  if (shard.prefix == first) return view.name.empty() || view.name == first ? view.prefix : view.name;
  // Loaders read `train1` after `train`, as fairseq does. A Dataset does so only if one run wrote both.
  const bool is_recorded = shard.manifest && shard.manifest->is_shard();
  if (view.prefix == first && !is_recorded) return shard.prefix;
  return std::nullopt;
}

struct FlatShard {
  const DatasetInfo* info;
  std::optional<std::uint32_t> delimiter;
};

/// What find_documents() gives for each in turn. They share one file, which takes one mapping.
Tables find_all_documents(const std::vector<FlatShard>& shards, const TableCache& cache) {
  if (shards.empty()) return {};
  const auto key = [&] {
    std::vector<std::uint64_t> numbers;
    for (const FlatShard& shard : shards)
      numbers.insert(numbers.end(), {stamp_of(*shard.info), shard.delimiter ? *shard.delimiter : UINT64_MAX});
    return hash_block(bytes_of(numbers), 0);
  };
  return cache.get("documents", key, [&] {
    Tables all;
    for (const FlatShard& shard : shards) {
      throw_if_stopped(cache.stop);
      const Tables own = find_documents(*shard.info, shard.delimiter);
      for (std::size_t i = 0; i < kFoundTables; ++i) all.share(own, i);
    }
    return all;
  });
}

}  // namespace

std::int64_t IntView::operator[](std::size_t i) const {
  std::int64_t value = 0;
  IntView{static_cast<const char*>(data) + i * width, 1, width, is_signed, bias}.copy_to(&value);
  return value;
}

IntView IntView::subview(std::size_t first, std::size_t count) const {
  return {static_cast<const char*>(data) + first * width, count, width, is_signed, bias, owner};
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
  /// The shards that one name stands for, from one on. A shard that is repeated begins another part.
  struct Part {
    std::string name;
    std::uint64_t first_own_document = 0;  ///< 1 if the name's first document began before it.
  };

  /// Whether a shard's first sentence belongs to the last document of the shards before it.
  bool continues(std::size_t shard) const { return continuing[shard]; }

  void add(const DatasetInfo& info, Tables found) {
    const std::shared_ptr<const MappedShard> shard = all.emplace_back(info, std::move(found)).map();
    continuing.push_back(first_documents.back() != 0 && shard->begins_within_document());
    first_sentences.push_back(first_sentences.back() + shard->sentences());
    first_tokens.push_back(first_tokens.back() + shard->ids().size);
    first_documents.push_back(first_documents.back() + shard->documents() - (continuing.back() ? 1 : 0));
  }

  void begin_part_with_last_shard(const std::string& name) {
    parts.push_back({name, continuing.back() ? 1U : 0U});
    first_documents_of_parts.push_back(first_documents[all.size() - 1]);
  }

  const ShardSource& at(std::size_t shard) const {
    if (shard >= all.size())
      throw Error(ErrorKind::usage, fmt::format("there is no shard {} among {}", shard, all.size()));
    return all[shard];
  }

  SentencePlace locate(std::uint64_t sentence) const {
    const std::uint64_t count = first_sentences.back();
    if (sentence >= count)
      throw Error(ErrorKind::usage, fmt::format("there is no sentence {} among {}", sentence, count));
    const std::size_t shard = part_holding(first_sentences, sentence);
    const Extent extent = all[shard].map()->extent(sentence - first_sentences[shard]);
    return {shard, extent.start, extent.size};
  }

  /// The shard in which a document begins, and its number there.
  std::pair<std::size_t, std::uint64_t> locate_document(std::uint64_t number) const {
    const std::uint64_t count = first_documents.back();
    if (number >= count)
      throw Error(ErrorKind::usage, fmt::format("there is no document {} among {}", number, count));
    const std::size_t shard = part_holding(first_documents, number);
    return {shard, number - first_documents[shard] + (continues(shard) ? 1 : 0)};
  }

  std::deque<ShardSource> all;
  std::vector<bool> continuing;
  std::vector<Part> parts;
  std::vector<std::uint64_t> first_documents_of_parts;
  /// Where each shard starts, and then the total.
  std::vector<std::uint64_t> first_sentences = {0};
  std::vector<std::uint64_t> first_tokens = {0};
  std::vector<std::uint64_t> first_documents = {0};
  std::optional<std::uint32_t> delimiter;
  std::vector<Message> warnings;
};

Dataset DatasetInternals::map(std::span<const DatasetView> views, std::optional<std::uint32_t> delimiter,
                              TableCache cache) {
  auto shards = std::make_shared<Dataset::Shards>();
  shards->delimiter = delimiter;
  cache.warn = [&](const Message& text) { shards->warnings.push_back(text); };
  CompatibilityCheck check(Use::read_as_one, cache.warn);
  std::vector<FlatShard> flat;
  for (const DatasetView& view : views) {
    for (const DatasetInfo& shard : view.shards()) {
      check.add(shard);
      if (const std::optional<std::uint32_t> recorded = shard.delimiter()) {
        check_given_delimiter(delimiter, *recorded, shard.prefix);
        shards->delimiter = recorded;
      }
      if (shard.format().index == nullptr) flat.push_back({&shard, shards->delimiter});
    }
  }

  const Tables all_found = find_all_documents(flat, cache);
  std::size_t next_table = 0;
  for (const DatasetView& view : views) {
    for (const DatasetInfo& shard : view.shards()) {
      throw_if_stopped(cache.stop);
      Tables found;
      if (shard.format().index == nullptr) {
        for (std::size_t i = 0; i < kFoundTables; ++i) found.share(all_found, next_table++);
      }
      shards->add(shard, std::move(found));
      if (const std::optional<std::string> name = name_beginning_with(shard, view))
        shards->begin_part_with_last_shard(*name);
    }
  }
  Dataset dataset;
  dataset.shards_ = std::move(shards);
  return dataset;
}

std::vector<std::reference_wrapper<const DatasetInfo>> DatasetInternals::shards(const Dataset& dataset) {
  std::vector<std::reference_wrapper<const DatasetInfo>> infos;
  for (const ShardSource& shard : dataset.shards_->all) infos.emplace_back(shard.info());
  return infos;
}

std::uint64_t DatasetInternals::document_of(const Dataset& dataset, std::uint64_t sentence) {
  const Dataset::Shards& shards = *dataset.shards_;
  const std::size_t shard = part_holding(shards.first_sentences, sentence);
  const std::uint64_t own_number =
      shards.at(shard).map()->document_of(sentence - shards.first_sentences[shard]);
  return shards.first_documents[shard] + own_number - (shards.continues(shard) ? 1 : 0);
}

NamedDocument DatasetInternals::name_document(const Dataset& dataset, std::uint64_t document) {
  const Dataset::Shards& shards = *dataset.shards_;
  const std::size_t number = part_holding(shards.first_documents_of_parts, document);
  const Dataset::Shards::Part& part = shards.parts[number];
  return {part.name, document - shards.first_documents_of_parts[number] + part.first_own_document};
}

std::uint64_t DatasetInternals::first_token(const Dataset& dataset, std::uint64_t sentence) {
  if (sentence == 0) return 0;
  if (sentence == dataset.size()) return dataset.tokens();
  const SentencePlace place = dataset.place_of(sentence);
  return dataset.shards_->first_tokens[place.shard] + place.start;
}

std::uint64_t DatasetInternals::sentence_at(const Dataset& dataset, std::uint64_t token) {
  const Dataset::Shards& shards = *dataset.shards_;
  const std::size_t shard = part_holding(shards.first_tokens, token);
  return shards.first_sentences[shard] +
         shards.at(shard).map()->sentence_at(token - shards.first_tokens[shard]);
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
  for (const ShardSource& shard : shards_->all) prefixes.push_back(shard.info().prefix);
  return prefixes;
}

Layout Dataset::layout() const { return shards_->all.front().info().format().layout; }
std::string_view Dataset::format() const { return shards_->all.front().info().format().name; }
std::optional<std::uint32_t> Dataset::delimiter() const { return shards_->delimiter; }
const std::vector<Message>& Dataset::warnings() const { return shards_->warnings; }
std::uint64_t Dataset::documents() const { return shards_->first_documents.back(); }

std::optional<Tokenizer> Dataset::tokenizer() const {
  for (const ShardSource& shard : shards_->all) {
    const DatasetInfo& info = shard.info();
    if (info.tokenizer() != nullptr) return open_recorded_tokenizer(*info.manifest, info.prefix);
  }
  return std::nullopt;
}

SentenceRange Dataset::document(std::uint64_t number) const {
  const auto [shard, own_number] = shards_->locate_document(number);
  const SentenceRange own = shards_->all[shard].map()->document(own_number);
  const std::uint64_t first = shards_->first_sentences[shard];
  SentenceRange range{first + own.begin, first + own.end};
  for (std::size_t next = shard + 1; next < shards_->all.size(); ++next) {
    if (range.end != shards_->first_sentences[next] || !shards_->continues(next)) break;
    ++range.end;
  }
  return range;
}

std::string Dataset::origin(std::uint64_t document) const {
  const auto [shard, own_number] = shards_->locate_document(document);
  return shards_->all[shard].map()->tag(own_number).origin();
}

std::string Dataset::metadata(std::uint64_t document) const {
  const auto [shard, own_number] = shards_->locate_document(document);
  return std::string(shards_->all[shard].map()->tag(own_number).metadata);
}

SentencePlace Dataset::place_of(std::uint64_t sentence) const { return shards_->locate(sentence); }

IntView Dataset::operator[](std::uint64_t sentence) const {
  const SentencePlace place = shards_->locate(sentence);
  const ShardSource& source = shards_->all[place.shard];
  const std::shared_ptr<const MappedShard> shard = source.map();
  return source.lasting(shard->ids().subview(place.start, place.size), shard);
}

bool Dataset::has_mask() const { return shards_->all.front().info().has(Column::mask); }

IntView Dataset::mask(std::uint64_t sentence) const {
  if (!has_mask())
    throw Error(ErrorKind::usage, "the dataset has no loss mask", shards_->all.front().info().prefix);
  const SentencePlace place = shards_->locate(sentence);
  const ShardSource& source = shards_->all[place.shard];
  const std::shared_ptr<const MappedShard> shard = source.map();
  return source.lasting(shard->column(Column::mask).subview(place.start, place.size), shard);
}

void Dataset::read_tokens(std::uint64_t first, std::span<std::int64_t> out) const {
  if (first > tokens() || out.size() > tokens() - first) {
    throw Error(ErrorKind::usage,
                fmt::format("there are no {} tokens from {} on among {}", out.size(), first, tokens()));
  }
  while (!out.empty()) {
    const std::size_t number = part_holding(shards_->first_tokens, first);
    const std::size_t count = std::min<std::uint64_t>(out.size(), shards_->first_tokens[number + 1] - first);
    stored_ids(number).subview(first - shards_->first_tokens[number], count).copy_to(out.data());
    first += count;
    out = out.subspan(count);
  }
}

IntView Dataset::stored_ids(std::size_t shard) const {
  const std::shared_ptr<const MappedShard> mapped = shards_->at(shard).map();
  return shards_->all[shard].lasting(mapped->ids(), mapped);
}

IntView Dataset::stored_sizes(std::size_t shard) const {
  const std::shared_ptr<const MappedShard> mapped = shards_->at(shard).map();
  return shards_->all[shard].lasting(mapped->sizes(), mapped);
}

std::vector<std::uint32_t> Dataset::checked_sizes(const std::stop_token& stop) const {
  std::vector<std::uint32_t> sizes;
  sizes.reserve(size());
  for (const ShardSource& source : shards_->all) {
    const std::shared_ptr<const MappedShard> shard = source.map();
    for (std::uint64_t sentence = 0; sentence < shard->sentences(); ++sentence) {
      throw_if_stopped(stop);
      sizes.push_back(shard->extent(sentence).size);
    }
  }
  return sizes;
}

}  // namespace lmprep
