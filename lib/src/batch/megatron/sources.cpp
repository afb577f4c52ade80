#include "batch/megatron/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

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

/// The ids that end a document, by the manifests.
std::set<std::uint32_t> recorded_eods(const std::vector<DatasetInfo>& all) {
  std::set<std::uint32_t> eods;
  for (const DatasetInfo& info : all) {
    if (has_dictionary(info)) eods.insert(Dictionary::kEos);
    if (const std::optional<std::uint32_t> delimiter = info.delimiter()) eods.insert(*delimiter);
  }
  return eods;
}

}  // namespace

Sources open_sources(const TokenLoaderOptions& options, std::vector<Message>& warnings) {
  Sources sources;
  std::vector<DatasetInfo> info;
  CompatibilityCheck compatibility(Use::blended,
                                   [&](const Message& warning) { warnings.push_back(warning); });
  const std::vector<DatasetView> views = open_datasets(options.data, for_mapping());
  require(options.weights.empty() || views.size() == options.data.size(),
          "data names a file or a shard that another of its names includes; give each dataset one weight");
  for (const DatasetView& view : views) {
    const Dataset dataset = map_divided(view, options.eod);
    info.push_back(first_info_of(dataset));
    compatibility.add(info.back());
    append_warnings(dataset, warnings);
    if (dataset.has_mask())
      warnings.push_back(
          {"TokenLoader ignores this dataset's loss mask; PackedLoader applies it", view.name});
    sources.datasets.push_back(dataset);
  }

  check_one_kind_of_ids(info);

  const std::set<std::uint32_t> recorded = recorded_eods(info);
  std::optional<std::uint32_t> eod = options.eod;
  if (!eod && recorded.size() == 1) eod = *recorded.begin();
  if (eod && !recorded.empty() && !recorded.contains(*eod))
    warnings.push_back({fmt::format("eod is {}, but the data's delimiter is {}", *eod, *recorded.begin())});
  if (options.eod_mask_loss || options.reset_position_ids || options.cu_seqlens) {
    require(eod.has_value(),
            fmt::format(
                "eod_mask_loss, reset_position_ids and cu_seqlens need the id that ends a document, and {}",
                recorded.empty() ? "no manifest names one; set eod, or tokenize with append_eod"
                                 : "the manifests name several; set eod"));
    sources.eod = eod;
  }
  if (options.pad && options.pad == eod) {
    warnings.push_back({"pad is the id that ends a document, so it is ignored, as in Megatron"});
  } else {
    sources.pad = options.pad;
  }
  return sources;
}

}  // namespace lmprep::megatron
