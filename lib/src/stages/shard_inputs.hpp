// What each task reads. The plan stores it, so that a task lists no folder and looks at no file but its own.
#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "io/input.hpp"
#include "lmprep/error.hpp"

namespace lmprep {

/// One shard of each text that the job divides.
using ShardInputs = std::vector<Input>;

/// `divided` has the shards of each text. The result has a partition for each shard.
std::vector<std::string> pack_shard_inputs(const std::vector<std::vector<Input>>& divided);

/// Finds the files of such partitions again. It lists each archive once.
class ShardInputFinder {
 public:
  explicit ShardInputFinder(std::stop_token stop) : stop_(std::move(stop)) {}

  /// Throws if a file is no longer as it was.
  ShardInputs find(const std::string& partition);

 private:
  /// Returns false if it is gone. `member` is empty for a file of its own.
  bool look_up(InputFile& file, const std::string& member);

  std::stop_token stop_;
  std::map<std::string, std::shared_ptr<Archive>> archives_;
};

/// How a JobResumeKey names an input, and what it says of a file.
std::string name_in_key(const std::string& input_name);
std::string size_and_time_of(const InputFile& file);

/// For a JobResumeKey's entry `name`, which `was` something else.
Error changed_job_error(const std::string& name, const std::string& was, const std::string& is,
                        const std::string& path);

}  // namespace lmprep
