#include "lmprep/merge.hpp"

#include <fmt/core.h>

#include "dataset/names.hpp"
#include "io/path.hpp"
#include "jobs/merge/parts.hpp"
#include "output/output_set.hpp"

namespace lmprep {
namespace {

void check_merge_options(const MergeOptions& options) {
  if (options.prefixes.empty()) throw Error(ErrorKind::usage, "there are no datasets to merge");
  if (is_stem(file_name_of(options.output)) && !names_a_folder(options.output)) return;
  throw Error(ErrorKind::usage, "--output takes a prefix, such as data-bin/train", options.output);
}

/// fairseq reads `train`, `train1`, `train2`, ... as one.
void check_numbered_neighbours(const std::string& output, const MergeParts& parts) {
  const std::string stem = file_name_of(output);
  const std::string split = stem.substr(0, stem.find('.'));
  if (split.substr(0, split.find_last_not_of("0123456789") + 1) != "train") return;
  for (std::size_t number = 0;; ++number) {
    const std::string neighbour = split_shard_stem("train" + stem.substr(split.size()), number);
    if (neighbour == stem) continue;
    const std::string prefix = sibling_of(output, neighbour);
    if (!has_bin_or_index(prefix)) return;
    if (parts.include(prefix)) {
      throw Error(
          ErrorKind::exists,
          "training would read this part twice, in the output and beside it; merge into another folder",
          prefix);
    }
  }
}

std::optional<Manifest::DictionaryRecord> place_dictionary(Job& job, OutputSet& outputs,
                                                           const std::string& output,
                                                           const MergeParts& parts) {
  if (parts.storage().format->has_documents()) return std::nullopt;
  const auto name = dictionary_name_for(file_name_of(output));
  if (parts.are_alignments() != !name)
    throw Error(ErrorKind::usage, "alignments, and only they, are named SPLIT.align[.PAIR]", output);
  if (!name) return std::nullopt;
  if (parts.vocabulary() != nullptr) return outputs.adopt_dictionary(*name, *parts.vocabulary());
  const std::string path = sibling_of(output, *name);
  if (!os::exists(path)) return std::nullopt;
  const Digest present = digest_file(path);
  for (const auto& [prefix, digest] : parts.dictionary_digests()) {
    if (digest == present) continue;
    throw Error(ErrorKind::exists,
                fmt::format("this is not the dictionary of {}; choose another folder for --output", prefix),
                path);
  }
  job.warn({"the parts have no dictionary to compare this one with", path});
  return std::nullopt;
}

}  // namespace

MergeReport merge(const MergeOptions& options, const Monitor& monitor) {
  check_merge_options(options);
  return run_job(options.resources, monitor, [&](Job& job) {
    const std::string directory = directory_of(options.output);
    Staging::recover(directory, job.stop());  // the output may be one of the parts
    job.begin_phase("verify");
    const MergeParts parts(job, options.prefixes, options.output);
    check_numbered_neighbours(options.output, parts);

    Manifest manifest = parts.manifest();
    const OutputSpec spec{.stem = file_name_of(options.output),
                          .storage = parts.storage(),
                          .columns = parts.columns(),
                          .kept_keys = parts.kept_keys(),
                          .held_out = manifest.held_out};
    OutputSet outputs(job, directory, {options.overwrite, options.sync});
    outputs.claim(spec);
    manifest.dictionary = place_dictionary(job, outputs, options.output, parts);
    OutputPlan output = plan_files(parts.all(), spec);
    outputs.stage(output, manifest);
    outputs.publish([&] { parts.check_not_replaced(); });
    MergeReport report{output.total.lines, output.total.tokens, mask_readers_of(spec)};
    if (spec.format().has_documents()) report.documents = output.total.documents;
    return report;
  });
}

}  // namespace lmprep
