// From the ids that scans collected to the datasets that are published.
//
// Every scan leaves a *part*: a `.bin` and an `.idx`. A job that runs whole has one part for each text, and a
// sharded job has one for each shard. arrange() says how a text's parts make up the files of its family,
// reading no more than it needs to cut between documents, and stage_assembly() writes whichever of those
// files do not exist yet.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "dataset/family.hpp"
#include "io/input.hpp"
#include "store/file_plan.hpp"
#include "store/output_set.hpp"
#include "store/tally.hpp"

namespace lmprep {

/// A text or one shard of it, in the indexed_format() of its dataset's format.
struct EncodedPart {
  Tally tally;
  ExistingFile bin;
  ExistingFile index;
  std::map<Column, ExistingFile> columns = {};
};

/// A place between two documents of a dataset with an index, by what lies before it.
struct IndexPlace {
  std::uint64_t sentences = 0;
  std::uint64_t documents = 0;
  std::uint64_t tokens = 0;
};

/// What is to become of a text's parts.
struct OutputSpec {
  std::string stem;
  Format format;
  /// Each part stays a dataset of its own. Only for a family with an index.
  bool keeps_parts = false;
  /// For a family that is cut by tokens.
  std::uint64_t shard_tokens = UINT64_MAX;
  /// Within the destination. The datasets' stems begin with it.
  std::string folder = {};
  /// For a family whose files name it.
  std::string tokenizer_path = {};
  /// If a family with an index is to be in shards: where each ends.
  std::vector<IndexPlace> shard_ends = {};
};

struct DatasetPlan {
  std::string stem;
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;
  std::uint64_t replaced = 0;
  std::vector<FilePlan> files = {};
};

struct OutputPlan {
  OutputSpec spec;
  Tally total = {};
  /// One, or the shards in order.
  std::vector<DatasetPlan> datasets = {};
  bool is_sharded = false;

  std::vector<std::string> stems() const;
};

/// `parts` is not empty.
OutputPlan plan_files(std::span<const EncodedPart> parts, OutputSpec spec);
/// For a job that runs whole, and so has one part for each arrangement.
std::vector<OutputPlan> plan_files_of_each(std::span<const EncodedPart> parts,
                                           const std::vector<OutputSpec>& specs);

void list_inputs(const Input& input, Manifest& manifest);

/// Stages the files, each dataset with a manifest that adds its own figures to `manifest`. Afterwards each
/// recipe names its staged file as existing.
void stage_output(Job& job, OutputPlan& output, Manifest manifest, OutputSet& outputs);

}  // namespace lmprep
