#include "output/output_set.hpp"

#include "dataset/compatibility/neighbours.hpp"

namespace lmprep {
namespace {

void list_files(const DatasetPlan& dataset, const OutputSpec& spec, Manifest& manifest) {
  manifest.files.clear();
  manifest.tags.reset();
  for (const FilePlan& file : dataset.files) {
    const ExistingFile& staged = file.existing.value();
    if (file.suffix == kTagsSuffix) {
      const ExistingFile& data = dataset.files.front().existing.value();
      manifest.tags = record_tags(staged.path, staged.digest, data.path, spec.kept_keys);
    } else {
      manifest.files[file.suffix] = staged.digest;
    }
  }
}

}  // namespace

void StagedPart::close() const {
  bin.close();
  index.close();
  for (const auto& [column, file] : columns) file->close();
}

EncodedPart StagedPart::encoded(TextStats stats) const {
  EncodedPart part{std::move(stats), {bin.path(), bin.digest()}, {index.path(), index.digest()}};
  for (const auto& [column, file] : columns) part.columns[column] = {file->path(), file->digest()};
  return part;
}

FileIdentities identities_of(const Input& input) {
  FileIdentities identities;
  for (const InputFile& file : input.files) identities.insert(file.status.identity);
  return identities;
}

void list_inputs(const Input& input, Manifest& manifest) {
  for (const InputFile& file : input.files) manifest.inputs.push_back({file.name, file.stored_size()});
}

OutputSet::OutputSet(Job& job, const std::string& directory, Policy policy)
    : job_(job), policy_(policy), staging_(directory, policy.sync, job.stop()) {}

StagedPart OutputSet::add_part(const std::string& stem) {
  return {staging_.create(stem + ".bin", Staging::Role::scratch),
          staging_.create(stem + ".idx", Staging::Role::scratch)};
}

void OutputSet::stage(OutputPlan& output, Manifest manifest) {
  job_.begin_phase("write");
  const OutputSpec& spec = output.spec;
  write_files(job_, output, staging_);
  claims_[spec.stem] = {spec, output.stems()};

  manifest.format = spec.format().name;
  manifest.held_out = spec.held_out;
  manifest.where = output.total.where.counts();
  manifest.skipped = output.total.skipped;
  if (spec.keeps_parts) manifest.command = kKeptShardCommand;
  for (std::size_t number = 0; number < output.datasets.size(); ++number) {
    const DatasetPlan& dataset = output.datasets[number];
    list_files(dataset, spec, manifest);
    manifest.sentences = dataset.sentences;
    manifest.tokens = dataset.tokens;
    manifest.replaced = dataset.replaced;
    if (spec.is_sharded()) manifest.shard = {spec.stem, number, output.datasets.size()};
    add_manifest(dataset.stem, manifest);
    // Once is enough, since there may be thousands of shards.
    manifest.history = {};
    manifest.shortened_rows = {};
  }
}

void OutputSet::stage_file(const std::string& name, const ExistingFile& file) {
  staging_.adopt(name, Staging::Role::content, file.path, file.digest, job_.workers().loop());
}

void OutputSet::add_manifest(const std::string& stem, const Manifest& manifest) {
  staging_.create_with(manifest_name(stem), Staging::Role::content, to_json(manifest));
  staged_stems_.insert(stem);
  replaced_.insert(stem);
  if (!manifest.shard || manifest.shard->number == 0) manifests_[stem] = manifest;
}

// Another run may have published since the claims were made, so what goes is decided anew.
void OutputSet::settle_under_lock() {
  replaced_ = staged_stems_;
  for (const auto& [stem, claim] : claims_) make_room(claim, Time::publishing);
  retire_old_columns();
  for (const std::string& name : claimed_files_) {
    refuse_input(name);
    refuse_existing(name);
  }
  for (const StagedDictionary& dictionary : dictionaries_) {
    if (check_dictionary(dictionary, false)) staging_.withdraw(dictionary.name);
  }
  if (!manifests_.empty()) compare_with_neighbours(directory(), manifests_, replaced_, job_.warner());
}

void OutputSet::publish(const std::function<void()>& check) {
  job_.begin_phase("publish");
  const auto settle_and_check = [&] {
    settle_under_lock();
    if (check) check();
  };
  if (policy_.is_scratch) {
    staging_.publish(settle_and_check);
  } else {
    staging_.publish_results(settle_and_check);
  }
}

}  // namespace lmprep
