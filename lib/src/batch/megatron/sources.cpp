#include "batch/megatron/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "batch/epoch_plan.hpp"
#include "batch/megatron/weights.hpp"
#include "batch/opening.hpp"
#include "dataset/compatibility/check.hpp"
#include "lmprep/dictionary.hpp"

namespace lmprep::megatron {
namespace {

bool has_dictionary(const DatasetInfo& info) { return info.record() != nullptr && info.record()->dictionary; }

void check_one_kind_of_ids(const std::vector<DatasetInfo>& all) {
  const auto of_words = std::ranges::find_if(all, has_dictionary);
  const auto tokenized =
      std::ranges::find_if(all, [](const DatasetInfo& info) { return info.tokenizer() != nullptr; });
  if (of_words == all.end() || tokenized == all.end()) return;
  throw Error(ErrorKind::data,
              fmt::format("its ids are a dictionary's, but those of {} are a tokenizer's", tokenized->prefix),
              of_words->prefix);
}

std::optional<std::int64_t> recorded_eod(const DatasetInfo& info) {
  if (has_dictionary(info)) return Dictionary::kEos;
  return info.delimiter();
}

std::optional<std::int64_t> only_recorded_eod(std::span<const DatasetInfo> all) {
  std::set<std::int64_t> eods;
  for (const DatasetInfo& info : all) {
    if (const std::optional<std::int64_t> eod = recorded_eod(info)) eods.insert(*eod);
  }
  return eods.size() == 1 ? std::optional(*eods.begin()) : std::nullopt;
}

/// With a wrong id, no document would seem to end, and each would attend to those before it. So a manifest's
/// word counts most, and only a dataset of which nothing is known takes the id of the others.
std::vector<std::int64_t> eod_of_each(const std::vector<DatasetInfo>& all, std::optional<std::int64_t> given,
                                      std::optional<std::int64_t> of_others) {
  std::vector<std::int64_t> eods;
  for (const DatasetInfo& info : all) {
    std::optional<std::int64_t> eod = recorded_eod(info);
    if (!eod) eod = given;
    if (!eod && info.tokenizer() == nullptr) eod = of_others;
    if (!eod) {
      throw Error(ErrorKind::usage,
                  "eod_mask_loss, reset_position_ids and cu_seqlens need the id that ends a document, and no "
                  "manifest names one; set eod, or tokenize with append_eod",
                  info.prefix);
    }
    eods.push_back(*eod);
  }
  if (given && std::ranges::count(eods, *given) == 0) {
    throw Error(ErrorKind::usage,
                fmt::format("eod is {}, but the data's delimiter is {}; leave eod out", *given, eods.front()),
                all.front().prefix);
  }
  return eods;
}

/// Numbers the datasets of all mixes. One that is named again is known by its files, however it is spelled.
class DatasetList {
 public:
  explicit DatasetList(std::vector<DatasetView> first) {
    for (DatasetView& view : first) append(std::move(view));
  }

  const std::vector<DatasetView>& views() const { return views_; }

  /// Adds the dataset if it is new.
  std::uint32_t number_of(const std::string& name) {
    if (!by_name_.contains(name)) by_name_[name] = find_or_append(open_dataset(name, for_mapping()));
    return by_name_[name];
  }

 private:
  std::uint32_t find_or_append(DatasetView view) {
    for (const DatasetInfo& shard : view.shards()) {
      const auto known = by_shard_.find(shard.marker.value().identity);
      if (known == by_shard_.end()) continue;
      const DatasetView& other = views_[known->second];
      require(
          other.shard_count() == view.shard_count(),
          fmt::format("the schedule names {}, which shares shards with {}, and would repeat their samples",
                      view.name, other.name));
      return known->second;
    }
    return append(std::move(view));
  }

  std::uint32_t append(DatasetView view) {
    require(views_.size() + 1 < INT16_MAX, fmt::format("a blend has fewer than {} datasets", INT16_MAX));
    const auto number = static_cast<std::uint32_t>(views_.size());
    by_name_.emplace(view.name, number);
    for (const DatasetInfo& shard : view.shards()) by_shard_.emplace(shard.marker.value().identity, number);
    views_.push_back(std::move(view));
    return number;
  }

  std::vector<DatasetView> views_;
  std::map<std::string, std::uint32_t> by_name_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint32_t> by_shard_;
};

Mix mix_of(const MixChange& change, DatasetList& datasets) {
  std::map<std::uint32_t, double> weights;
  for (std::size_t i = 0; i < change.data.size(); ++i) {
    require(weights.emplace(datasets.number_of(change.data[i]), change.weights[i]).second,
            fmt::format("the schedule names {} twice at sample {}; give each dataset one weight",
                        change.data[i], change.first_sample));
  }
  Mix mix{.first_sample = change.first_sample};
  for (const auto& [dataset, weight] : weights) {
    mix.datasets.push_back(dataset);
    mix.weights.push_back(weight);
  }
  mix.weights = normalized(mix.weights);
  return mix;
}

}  // namespace

Sources open_sources(const TokenLoaderOptions& options, const TableCache& cache,
                     std::vector<Message>& warnings) {
  const std::optional<std::int64_t> given = given_delimiter(options.delimiter, "eod", options.eod);
  DatasetList list(open_datasets(options.data, for_mapping()));
  Sources sources{.first_datasets = list.views().size()};
  require(options.weights.empty() || sources.first_datasets == options.data.size(),
          "data names a file or a shard that another of its names includes; give each dataset one weight");
  for (const MixChange& change : options.schedule) sources.changes.push_back(mix_of(change, list));

  std::vector<DatasetInfo> info;
  CompatibilityCheck compatibility(Use::blended, cache.warn);
  for (const DatasetView& view : list.views()) {
    const Dataset dataset = map_divided(view, options.eod ? options.eod : options.delimiter, cache);
    info.push_back(first_info_of(dataset));
    compatibility.add(info.back());
    append_warnings(dataset, warnings);
    sources.datasets.push_back(dataset);
  }
  check_one_kind_of_ids(info);

  sources.delimiter = given ? given : only_recorded_eod(info);
  // A dataset that joins later must not change the samples before it.
  const std::optional<std::int64_t> first_eod =
      given ? given : only_recorded_eod(std::span(info).first(sources.first_datasets));
  if (options.eod_mask_loss || options.reset_position_ids || options.cu_seqlens)
    sources.eods = eod_of_each(info, given, first_eod);
  if (options.pad && options.pad == first_eod) {
    warnings.push_back({"pad is the id that ends a document, so it is ignored, as in Megatron"});
  } else {
    sources.pad = options.pad;
  }
  return sources;
}

}  // namespace lmprep::megatron
