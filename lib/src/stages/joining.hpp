// From the parts that `encode` wrote to the files that `finish` publishes, without one task reading them all.
//
// The files to be published are laid end to end and cut into a range for each task of `join`. A task checks
// the digest of each part that its range draws on, and writes the range into the shared file. Cuts lie on
// blocks of the digest, which is a sum over blocks, so `finish` gets each file's digest by adding up the
// tasks' shares. They also lie on pages, so that nodes never write the same page of a network file. A part
// that is published as it is, such as a kept shard, is only checked. A file that a generator computes is
// written whole, by the task in whose range it begins.
//
// `finish` then reads next to nothing: it looks at the end of each range, and reads a whole file only if that
// has been modified since the last task saw it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "output/output_plan.hpp"
#include "stages/running_task.hpp"

namespace lmprep {

/// Stages a shard's part in the folder of its `encode` task, and notes it in `record`.
void stage_part(const RunningTask& running, const std::string& stem, const EncodedPart& part,
                TaskRecord& record);

class Joining {
 public:
  /// `join` and `finish` must pass the same specs. Each names the parts by its stem.
  Joining(const RunningTask& running, const std::vector<OutputSpec>& specs);
  Joining(const Joining&) = delete;
  Joining& operator=(const Joining&) = delete;

  const std::vector<TaskRecord>& encoded() const { return encoded_; }

  /// The work of a task of `join`, with its commit.
  void write_range();
  /// For `finish`: a plan for each spec, all of whose files exist.
  std::vector<OutputPlan> collect() &&;

 private:
  struct PartFile {
    std::size_t shard = 0;
    std::string name;
    bool is_checked = false;
  };

  OutputPlan plan_from_parts(const OutputSpec& spec);
  std::vector<EncodedPart> list_parts(const std::string& stem);
  void check_part(const std::string& path);
  void forget_lost_parts() const;
  std::string joined_path(std::size_t file) const;
  JoinedRange write(std::size_t number, std::uint64_t begin, std::uint64_t end);
  void generate(const Generator& generator, const std::string& path, JoinedRange& range);
  ExistingFile collect_file(std::size_t number, const std::vector<JoinedRange>& ranges);

  const RunningTask& running_;
  std::vector<TaskRecord> encoded_;
  std::map<std::string, PartFile> part_files_;  ///< By path.
  std::vector<OutputPlan> outputs_;
  std::vector<FilePlan*> files_;
};

}  // namespace lmprep
