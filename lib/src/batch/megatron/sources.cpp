#include "batch/megatron/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "batch/epoch_plan.hpp"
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

std::optional<std::int64_t> only_recorded_eod(const std::vector<DatasetInfo>& all) {
  std::set<std::int64_t> eods;
  for (const DatasetInfo& info : all) {
    if (const std::optional<std::int64_t> eod = recorded_eod(info)) eods.insert(*eod);
  }
  return eods.size() == 1 ? std::optional(*eods.begin()) : std::nullopt;
}

/// With a wrong id, no document would seem to end, and each would attend to those before it. So a manifest's
/// word counts most, and only a dataset of which nothing is known takes the id of the others.
std::vector<std::int64_t> eod_of_each(const std::vector<DatasetInfo>& all,
                                      std::optional<std::int64_t> given) {
  const std::optional<std::int64_t> of_others = only_recorded_eod(all);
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

}  // namespace

Sources open_sources(const TokenLoaderOptions& options, std::vector<Message>& warnings) {
  const std::optional<std::int64_t> given = given_delimiter(options.delimiter, "eod", options.eod);
  Sources sources;
  std::vector<DatasetInfo> info;
  CompatibilityCheck compatibility(Use::blended,
                                   [&](const Message& warning) { warnings.push_back(warning); });
  const std::vector<DatasetView> views = open_datasets(options.data, for_mapping());
  require(options.weights.empty() || views.size() == options.data.size(),
          "data names a file or a shard that another of its names includes; give each dataset one weight");
  for (const DatasetView& view : views) {
    const Dataset dataset = map_divided(view, options.eod ? options.eod : options.delimiter);
    info.push_back(first_info_of(dataset));
    compatibility.add(info.back());
    append_warnings(dataset, warnings);
    sources.datasets.push_back(dataset);
  }

  check_one_kind_of_ids(info);

  sources.delimiter = given ? given : only_recorded_eod(info);
  if (options.eod_mask_loss || options.reset_position_ids || options.cu_seqlens)
    sources.eods = eod_of_each(info, given);
  if (options.pad && options.pad == sources.delimiter) {
    warnings.push_back({"pad is the id that ends a document, so it is ignored, as in Megatron"});
  } else {
    sources.pad = options.pad;
  }
  return sources;
}

}  // namespace lmprep::megatron
