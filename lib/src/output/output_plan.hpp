// From the ids that a job collected to the files that it publishes.
//
// Every scan leaves a *part*: a `.bin` and an `.idx`. A job that runs whole has one part for each text, a
// sharded job has one for each shard, and merge takes its inputs as parts. plan_files() says how the parts
// make up the files of their format, reading no more than it needs to cut between documents. write_files()
// then makes whichever of those files do not exist yet.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/formats/output_spec.hpp"
#include "dataset/tags/tag_file.hpp"
#include "output/file_plan.hpp"
#include "output/text_stats.hpp"
#include "run/job.hpp"

namespace lmprep {

/// A text or one shard of it, in the indexed_format() of its dataset's format.
struct EncodedPart {
  TextStats stats;
  ExistingFile bin;
  ExistingFile index;
  std::map<Column, ExistingFile> columns = {};
  /// A user's dataset is always copied, and its digests need only their sizes.
  bool is_input = false;
  /// A job's own part may have a file of tags, and a user's dataset has the other.
  std::optional<ExistingFile> tags = {};
  std::shared_ptr<const ShardTags> input_tags = nullptr;

  IndexPlace size() const { return {stats.lines, stats.documents, stats.tokens}; }
};

/// The files of a dataset, or of one of its shards.
struct DatasetPlan {
  std::string stem;
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;
  std::uint64_t replaced = 0;
  std::vector<FilePlan> files = {};  ///< The ids come first.
  /// Among the rows of all parts. Not set for a shard that is cut anywhere.
  std::uint64_t first_row = 0;
  std::uint64_t rows = 0;

  /// Relative to the destination.
  std::string name_of(const FilePlan& file) const {
    return file.suffix == kTagsSuffix ? tags_name(stem) : stem + file.suffix;
  }
};

struct OutputPlan {
  OutputSpec spec;
  TextStats total = {};
  /// One, or the shards in order.
  std::vector<DatasetPlan> datasets = {};

  std::vector<std::string> stems() const;
};

/// `parts` is not empty.
OutputPlan plan_files(std::span<const EncodedPart> parts, OutputSpec spec);
/// For a job that runs whole, and so has one part for each spec.
std::vector<OutputPlan> plan_files_of_each(std::span<const EncodedPart> parts,
                                           const std::vector<OutputSpec>& specs);

/// Afterwards each file's plan names its staged file as existing.
void write_files(Job& job, OutputPlan& output, Staging& staging);

}  // namespace lmprep
