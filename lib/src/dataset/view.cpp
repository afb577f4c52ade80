#include "dataset/view.hpp"

#include <fmt/core.h>

#include "dataset/compatibility/check.hpp"
#include "dataset/resolve/resolve.hpp"

namespace lmprep {
namespace {

/// Without a manifest, a table's tokens stay unknown, since counting them would decode all of it.
void look_into_table(DatasetInfo& table) {
  if (table.manifest) table.tokens = table.manifest->tokens;
  if (table.format().flat->open_table(table.data_path())->has_mask()) table.columns = {Column::mask};
}

/// They are most of a manifest's size, and the first shard's manifest has them too.
void forget_job_details(DatasetInfo& shard) {
  if (!shard.manifest || !shard.manifest->is_shard()) return;
  shard.manifest->inputs = {};
  shard.manifest->steps = {};
  shard.manifest->shares = {};
}

DatasetInfo open_shard(const std::string& prefix, const ViewOptions& options) {
  DatasetInfo shard = DatasetFiles::open(prefix).info;
  if (shard.format().is_table() && options.looks_into_tables) look_into_table(shard);
  return shard;
}

}  // namespace

const std::vector<DatasetInfo>& DatasetView::shards() const {
  if (sides.size() == 1) return sides.front().shards;
  throw Error(ErrorKind::usage,
              fmt::format("this is a pair; name one of its sides, such as {}", first_shard().prefix), prefix);
}

std::vector<DatasetInfo> DatasetView::sides_of_shard(std::size_t number) const {
  std::vector<DatasetInfo> infos;
  infos.reserve(sides.size());
  for (const Side& side : sides) infos.push_back(side.shards[number]);
  return infos;
}

DatasetView open_dataset(const DatasetPaths& paths, const ViewOptions& options) {
  if (paths.fault) throw Error(*paths.fault);
  DatasetView view{paths.prefix, paths.name};
  for (const DatasetPaths::Side& side : paths.sides) {
    if (side.holds_alignments() && !options.with_alignments) continue;
    CompatibilityCheck check(Use::read_as_one, [&](const Message& text) { view.warnings.push_back(text); });
    view.sides.push_back({side.tail});
    for (const std::string& prefix : side.shards) {
      std::vector<DatasetInfo>& shards = view.sides.back().shards;
      shards.push_back(open_shard(prefix, options));
      check.add(shards.back());
      if (shards.size() > 1) forget_job_details(shards.back());
    }
  }
  if (view.sides.empty()) throw no_such_dataset(paths.prefix);
  return view;
}

DatasetView open_dataset(const std::string& name, const ViewOptions& options) {
  return open_dataset(resolve_dataset(name, options.combine), options);
}

std::vector<DatasetView> open_datasets(const std::vector<std::string>& names, const ViewOptions& options) {
  std::vector<DatasetView> views;
  for (const DatasetPaths& paths : resolve_datasets(names, options.combine))
    views.push_back(open_dataset(paths, options));
  return views;
}

}  // namespace lmprep
