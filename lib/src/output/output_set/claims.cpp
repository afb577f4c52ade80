// What OutputSet refuses, and what it removes, to make room for a claim.
#include <fmt/core.h>

#include "dataset/compatibility/check.hpp"
#include "dataset/files.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"
#include "output/output_set.hpp"
#include "output/provenance.hpp"

namespace lmprep {
namespace {

/// With DIR/, nanoGPT's train.bin has the name of fairseq's, whose index would stay.
void refuse_indexed_namesake(const OutputSpec& spec, const std::string& directory) {
  if (spec.format().index != nullptr || spec.is_sharded()) return;
  const std::string index = join_path(directory, spec.stem + ".idx");
  if (!os::exists(index)) return;
  throw Error(ErrorKind::exists, "a dataset of another format has this name; choose another prefix", index);
}

/// nanotron reads all of a folder as one dataset, with one tokenizer and one size of ids.
void check_rest_of_folder(const OutputSpec& spec, const std::string& directory,
                          const std::set<std::string>& replaced) {
  const Format& format = spec.format();
  const std::string folder = join_path(directory, spec.folder);
  if (!format.takes_whole_folders() || !os::is_directory(folder)) return;

  DatasetInfo own{.prefix = join_path(folder, spec.stem), .shape = {spec.storage}, .columns = spec.columns};
  own.manifest = Manifest{.held_out = spec.held_out};
  if (spec.tokenizer.symbols != 0) own.manifest->tokenizer = spec.tokenizer;
  for (const std::string& stem : stems_in(folder, format.data_suffix)) {
    const std::optional<ShardName> shard = format.parse_shard(stem);
    if (replaced.contains(join_path(spec.folder, stem)) || (shard && shard->number != 0)) continue;
    const std::optional<DatasetInfo> other = info_unless_damaged(join_path(folder, stem));
    if (!other) continue;
    const auto refuse = [&](const std::string& cause) {
      return Error(ErrorKind::exists,
                   "a trainer reads all of this folder as one dataset, so choose another: " + cause,
                   other->prefix);
    };
    if (other->record() != nullptr && other->record()->held_out != spec.held_out)
      throw refuse("of this and the output, only one is held out");
    if (other->tokens != 0 && other->shape.storage != spec.storage)
      throw refuse("its ids have another size than the output's");
    try {
      CompatibilityCheck compatibility(Use::read_as_one, [](const Message& /*doubt*/) {});
      compatibility.add(own);
      compatibility.add(*other);
    } catch (const Error& difference) {
      throw refuse(difference.message().text);
    }
  }
}

}  // namespace

void OutputSet::claim(std::span<const OutputSpec> specs) {
  for (const OutputSpec& spec : specs) {
    claims_[spec.stem] = {spec, {spec.stem_of_shard(0, 1)}};
    replaced_.insert(claims_[spec.stem].stems.front());
  }
  for (const OutputSpec& spec : specs) make_room(claims_[spec.stem], Time::before_work);
}

void OutputSet::claim_file(const std::string& name) {
  claimed_files_.insert(name);
  refuse_input(name);
  refuse_existing(name);
}

void OutputSet::refuse_input(const std::string& name) const {
  if (inputs_.empty()) return;
  const std::optional<os::Status> found = os::status(path_of(name));
  if (!found || !inputs_.contains(found->identity)) return;
  throw Error(ErrorKind::exists, "the output would replace this input; choose another name for it",
              path_of(name));
}

void OutputSet::refuse_existing(const std::string& name) const {
  if (policy_.overwrite || !os::exists(path_of(name)) || staging_.may_repeat(name)) return;
  throw Error(
      ErrorKind::exists,
      "another file of this name exists; pass --overwrite to replace it, or choose another destination",
      path_of(name));
}

void OutputSet::check_replacing(const std::string& name) const {
  refuse_input(name);
  if (!policy_.replaces_datasets) refuse_existing(name);
}

void OutputSet::make_room(const Claim& claim, Time time) {
  const OutputSpec& spec = claim.spec;
  refuse_indexed_namesake(spec, directory());
  const std::vector<std::string> suffixes = spec.format().suffixes(spec.columns);
  for (const std::string& stem : claim.stems) {
    for (const std::string& suffix : suffixes) check_replacing(stem + suffix);
  }

  std::set<std::string> changed(claim.stems.begin(), claim.stems.end());
  const Leftover::Search search{directory(), spec, replaced_, /*knows_shards=*/time == Time::publishing};
  for (const Leftover& leftover : find_leftovers(search)) {
    if (settle(leftover, spec, time)) changed.insert(leftover.stem);
  }
  replaced_.insert(changed.begin(), changed.end());
  check_rest_of_folder(spec, directory(), replaced_);
  remove_trainers_caches(spec, changed, time);
}

bool OutputSet::settle(const Leftover& leftover, const OutputSpec& spec, Time time) {
  using Kind = Leftover::Kind;
  const std::string data = leftover.stem + std::string(spec.format().data_suffix);
  if (leftover.kind == Kind::superseded || leftover.kind == Kind::may_be_replaced) {
    check_replacing(data);
    if (time == Time::publishing) retire_dataset(leftover.stem, leftover.proof.value());
    return true;
  }

  const bool is_fairseqs = !spec.format().has_documents();
  const std::string path = path_of(is_fairseqs ? leftover.stem : data);
  const std::string danger = is_fairseqs
                                 ? fmt::format("training reads this dataset as more of {}", spec.stem)
                                 : fmt::format("a trainer's glob would take this for part of {}", spec.stem);
  if (leftover.kind == Kind::misleading && !policy_.exact_fairseq) {
    refuse_input(data);
    throw Error(ErrorKind::exists,
                danger + ", and lmprep cannot show that it wrote it; move it away, or choose another name",
                path);
  }
  if (time == Time::publishing)
    job_.warn({danger + "; it stays, so move it away unless that is meant", path});
  return false;
}

void OutputSet::retire_dataset(const std::string& stem, const Manifest& proof) {
  staging_.retire(manifest_name(stem), Staging::Role::content);
  staging_.retire(tags_name(stem), Staging::Role::content);
  for (const auto& [suffix, digest] : proof.files) {
    const bool is_marker =
        proof.is_flat() ? file_suffixes().contains(suffix) : suffix == ".idx" || suffix.empty();
    staging_.retire(stem + suffix, is_marker ? Staging::Role::marker : Staging::Role::content);
  }
}

// A trainer finds its cache by the dataset's path, whatever the dataset now holds, and builds it again.
void OutputSet::remove_trainers_caches(const OutputSpec& spec, const std::set<std::string>& stems,
                                       Time time) {
  const TokenizeRules* rules = spec.format().tokenizing;
  if (rules == nullptr || rules->find_caches == nullptr) return;
  for (const std::string& cache : rules->find_caches(directory(), stems)) {
    if (!policy_.overwrite) {
      throw Error(ErrorKind::exists,
                  "training would use this cache of an earlier dataset for the new one; pass --overwrite to "
                  "remove it",
                  path_of(cache));
    }
    if (time == Time::publishing) staging_.retire(cache, Staging::Role::content);
  }
}

// A mask of the old ids must not lie beside the new, nor their tags. What this run has staged takes the place
// anyway.
void OutputSet::retire_old_columns() {
  const std::set<std::string> suffixes = column_suffixes();
  for (const std::string& stem : staged_stems_) {
    staging_.retire(tags_name(stem), Staging::Role::content);
    for (const std::string& suffix : suffixes) {
      if (os::exists(path_of(stem + suffix)) && has_files(path_of(stem)))
        staging_.retire(stem + suffix, Staging::Role::content);
    }
  }
}

}  // namespace lmprep
