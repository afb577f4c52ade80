#include "output/provenance.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "dataset/files.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// A file that is no larger is read to be sure. A larger one is read only if it is newer than its manifest,
/// since a corpus of terabytes must not be read just to be replaced.
constexpr std::uint64_t kAlwaysDigested = 4 * kMiB;

/// Whether the manifest says that the dataset `name` is the whole `stem` in this format, or one of its
/// shards.
bool was_written_as(const Manifest& manifest, const std::string& name, const std::string& stem,
                    const Format& format) {
  // The first release recorded the format only among the options.
  const auto* written = manifest.format.empty() ? manifest.option<std::string>("format") : &manifest.format;
  if (written == nullptr || *written != format.name) return false;
  if (manifest.shard) {
    const bool is_of_stem = manifest.shard->stem == stem && format.shards != nullptr;
    return is_of_stem && format.shards->stem(*manifest.shard) == name;
  }
  if (name == stem) return true;
  // Nor do its shards name their whole.
  const bool is_shard = manifest.command == kKeptShardCommand || format.is_cut();
  const std::optional<ShardName> shard = parse_suffixed_shard(name);
  return is_shard && shard && shard->stem == stem;
}

bool is_shard_name_of(const std::string& name, const std::string& stem, const Format& format) {
  const std::optional<ShardName> shard = format.parse_shard(name);
  return shard && shard->stem == stem;
}

/// `STEM_20250101`, which is no shard's name, but which a glob for the shards takes too.
bool is_stem_with_number(const std::string& name, const std::string& stem) {
  constexpr std::size_t kLeastDigits = 6;
  if (!name.starts_with(stem + "_")) return false;
  const std::string_view number = std::string_view(name).substr(stem.size() + 1);
  return number.size() >= kLeastDigits && number.find_first_not_of("0123456789") == std::string::npos;
}

bool is_named_like(const std::string& name, const std::string& stem, const Format& format) {
  if (name == stem) return !format.is_cut();
  if (format.parse_shard(name)) return is_shard_name_of(name, stem, format);
  return format.shards != nullptr && is_stem_with_number(name, stem);
}

/// The names in `folder` that could be the whole `stem` or one of its shards.
std::vector<std::string> names_like(const std::string& stem, const std::string& folder,
                                    const Format& format) {
  if (!format.has_documents()) {  // fairseq's shards are found by counting, so its folders need no listing
    if (!os::exists(join_path(folder, stem + ".bin"))) return {};
    return {stem};
  }
  if (!os::is_directory(folder)) return {};
  std::vector<std::string> names = stems_in(folder, format.data_suffix);
  std::erase_if(names, [&](const std::string& name) { return !is_named_like(name, stem, format); });
  return names;
}

Leftover::Kind kind_without_proof(const Leftover::Search& search, const std::string& folder,
                                  const std::string& name) {
  const OutputSpec& spec = search.spec;
  // Megatron is given a prefix, so nothing but a glob for shards would find other files.
  if (!spec.is_sharded()) return Leftover::Kind::doubtful;
  const bool has_name_of_new_shard =
      folder == spec.folder && is_shard_name_of(name, spec.stem, spec.format());
  if (has_name_of_new_shard && !search.knows_shards) return Leftover::Kind::may_be_replaced;
  return Leftover::Kind::misleading;
}

/// What lies under the names of the whole `stem`, both in the destination and in its `own_folder`.
std::vector<Leftover> find_namesakes(const Leftover::Search& search, const std::string& stem,
                                     const std::string& own_folder) {
  const Format& format = search.spec.format();
  std::vector<Leftover> found;
  for (const std::string& folder : std::set<std::string>{"", own_folder}) {
    for (const std::string& name : names_like(stem, join_path(search.directory, folder), format)) {
      const std::string other = join_path(folder, name);
      if (search.written.contains(other)) continue;
      std::optional<Manifest> proof = proof_of_origin(join_path(search.directory, other));
      if (proof && was_written_as(*proof, name, stem, format)) {
        found.push_back({other, Leftover::Kind::superseded, std::move(proof)});
      } else {
        found.push_back({other, kind_without_proof(search, folder, name)});
      }
    }
  }
  return found;
}

/// A run of its own gives the same names: with the prefix P_valid, or as it converts or merges held-out rows.
/// A merge into the dataset itself still holds what its run held out.
bool was_held_out_by_its_run(const Manifest& manifest, const std::string& prefix) {
  if (!manifest.held_out || !manifest.options.contains("valid-fraction")) return false;
  const auto is_itself = [&](const Manifest::InputRecord& input) {
    return std::filesystem::path(input.name).lexically_normal() ==
           std::filesystem::path(prefix).lexically_normal();
  };
  return manifest.command != "merge" || std::ranges::any_of(manifest.inputs, is_itself);
}

/// What an earlier run held out of the dataset, and this one trains on.
void add_earlier_held_out(const Leftover::Search& search, std::vector<Leftover>& found) {
  const std::optional<OutputSpec::HeldOutName>& name = search.spec.unwritten_held_out;
  if (!name) return;
  for (Leftover& other : find_namesakes(search, name->stem, name->own_folder)) {
    if (other.proof && was_held_out_by_its_run(*other.proof, join_path(search.directory, other.stem)))
      found.push_back(std::move(other));
  }
}

/// fairseq reads `train1`, `train2`, ... as more of `train`, up to the first gap.
void add_further_split_shards(const Leftover::Search& search, std::vector<Leftover>& found) {
  const OutputSpec& spec = search.spec;
  const bool is_training = spec.stem.substr(0, spec.stem.find('.')) == "train";
  bool follows_gap = false;
  for (std::size_t number = 1;; ++number) {
    const std::string name = split_shard_stem(spec.stem, number);
    if (search.written.contains(name)) continue;
    const std::string prefix = join_path(search.directory, name);
    std::optional<Manifest> proof = proof_of_origin(prefix);
    // The first release kept only shards of `train`, and they do not name their whole.
    const bool is_own_shard =
        proof && proof->is_shard() && (proof->shard ? proof->shard->stem == spec.stem : is_training);
    if (is_own_shard) {
      found.push_back({name, Leftover::Kind::superseded, std::move(proof)});
      follows_gap = true;
      continue;
    }
    if (!os::exists(prefix + ".idx") || (!is_training && !spec.is_sharded())) return;
    if (spec.is_sharded() && !search.knows_shards) {
      found.push_back({name, Leftover::Kind::may_be_replaced});
      continue;
    }
    const bool was_made_for_this_place = proof && !spec.is_sharded();
    const bool is_harmless = follows_gap || was_made_for_this_place;
    found.push_back({name, is_harmless ? Leftover::Kind::doubtful : Leftover::Kind::misleading});
    return;
  }
}

}  // namespace

bool is_as_listed(const std::string& path, const Digest& listed, std::int64_t listed_ns) {
  const std::optional<os::Status> found = os::status(path);
  if (!found) return true;
  if (found->size != listed.bytes) return false;
  if (found->size > kAlwaysDigested && found->modified_ns <= listed_ns) return true;
  return digest_file(path) == listed;
}

std::optional<Manifest> proof_of_origin(const std::string& prefix) {
  const auto stored = os::status(manifest_name(prefix));
  std::optional<Manifest> manifest = read_sound_manifest(prefix);
  if (!stored || !manifest) return std::nullopt;
  for (const auto& [suffix, digest] : manifest->files) {
    if (!is_as_listed(prefix + suffix, digest, stored->modified_ns)) return std::nullopt;
  }
  return manifest;
}

std::vector<Leftover> find_leftovers(const Leftover::Search& search) {
  std::vector<Leftover> found = find_namesakes(search, search.spec.stem, search.spec.own_folder);
  add_earlier_held_out(search, found);
  if (!search.spec.format().has_documents()) add_further_split_shards(search, found);
  return found;
}

}  // namespace lmprep
