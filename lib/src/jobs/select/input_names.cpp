#include "jobs/select/input_names.hpp"

#include <fmt/core.h>

#include <set>

#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "dataset/series.hpp"
#include "io/path.hpp"
#include "store/stored_dataset.hpp"

namespace lmprep {
namespace {

/// The sides that `name` is the split or the pair of.
std::vector<std::string> sides_named_by(const std::string& name) {
  std::vector<std::string> stems;
  if (has_files(name) || !os::is_directory(directory_of(name))) return stems;
  for (const std::string& stem : stems_in(directory_of(name))) {
    if (stem.starts_with(file_name_of(name) + ".") && parse_pair_name(stem)) stems.push_back(stem);
  }
  return stems;
}

NamedInput resolve_pair(const std::string& name, const std::vector<std::string>& sides) {
  const PairName pair = parse_pair_name(sides.front()).value();
  for (const std::string& side : sides) {
    if (side == pair.stem_of(pair.source) || side == pair.stem_of(pair.target)) continue;
    throw Error(ErrorKind::usage, "name one pair, as SPLIT.SOURCE-TARGET: there is " + list_some(sides),
                name);
  }
  NamedInput input{name, {}, {{}}};
  for (const std::string& stem :
       {pair.stem_of(pair.source), pair.stem_of(pair.target), pair.alignment_stem()}) {
    const std::string prefix = sibling_of(name, stem);
    // A side that has lost its files still has its manifest, and opening it then fails.
    if (!has_files(prefix) && !os::exists(sibling_of(name, manifest_name(stem)))) continue;
    input.tails.push_back(stem.substr(pair.split.size()));
    input.shards[0].push_back(prefix);
  }
  return input;
}

NamedInput resolve_input(const std::string& name, const Warn& warn) {
  if (const std::vector<std::string> sides = sides_named_by(name); !sides.empty())
    return resolve_pair(name, sides);
  NamedInput input{name, {""}};
  for (const std::string& prefix : find_one_dataset(name)) input.shards.push_back({prefix});
  const std::string& first = input.shards[0][0];
  const std::optional<PairName> pair = parse_pair_name(file_name_of(first));
  if (!pair) return input;
  if (has_files(sibling_of(first, pair->other_stem()))) {
    warn(
        {fmt::format("this is one side of a pair, and the result will not match the other; for both, name {}",
                     sibling_of(first, pair->split)),
         first});
  }
  return input;
}

/// fairseq reads `train`, `train1`, ... as one, unless the later ones are named by themselves.
void add_later_split_shards(NamedInput& input, const std::set<std::string>& named) {
  const std::string first = input.shards[0][0];
  const std::string stem = file_name_of(first);
  if (input.shards.size() != 1 || !os::exists(first + ".idx")) return;
  const std::optional<Manifest> manifest = read_sound_manifest(first);
  const bool is_first_shard = manifest && manifest->shard && manifest->shard->stem == stem;
  if (!is_first_shard && stem.substr(0, stem.find('.')) != "train") return;
  const std::vector<std::string> shards = with_later_shards(first);
  const auto is_named = [&](const std::string& prefix) { return named.contains(prefix); };
  if (std::any_of(shards.begin() + 1, shards.end(), is_named)) return;
  for (std::size_t number = 1; number < shards.size(); ++number) {
    std::vector<std::string> tracks;
    for (const std::string& prefix : input.shards[0])
      tracks.push_back(sibling_of(prefix, split_shard_stem(file_name_of(prefix), number)));
    input.shards.push_back(std::move(tracks));
  }
}

}  // namespace

std::vector<NamedInput> resolve_input_names(const std::vector<std::string>& names, const Warn& warn) {
  std::vector<NamedInput> inputs;
  std::set<std::string> named;
  for (const std::string& name : without_second_files(names)) {
    inputs.push_back(resolve_input(name, warn));
    named.insert(inputs.back().shards[0][0]);
  }
  for (NamedInput& input : inputs) add_later_split_shards(input, named);
  return inputs;
}

}  // namespace lmprep
