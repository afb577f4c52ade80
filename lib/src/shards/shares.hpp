// What each task reads. The plan stores it, so that a task lists no folder and looks at no file but its own.
#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "io/input.hpp"
#include "lmprep/error.hpp"

namespace lmprep {

/// One shard of each text that the job divides.
using Share = std::vector<Input>;

/// `divided` has the shards of each text. The result has a parcel for each shard.
std::vector<std::string> pack_shares(const std::vector<std::vector<Input>>& divided);

/// Finds the files of shares again. It lists each archive once.
class ShareFinder {
 public:
  explicit ShareFinder(std::stop_token stop) : stop_(std::move(stop)) {}

  /// Throws if a file is no longer as it was.
  Share find(const std::string& parcel);

 private:
  /// Returns false if it is gone.
  bool look_up(InputFile& file, const std::optional<std::string>& member);

  std::stop_token stop_;
  std::map<std::string, std::shared_ptr<Archive>> archives_;
};

/// How a plan names a file, and what it says of it.
std::string fact_name_of(const std::string& input_name);
std::string fact_of(const InputFile& file);

/// For the fact `name`, which `was` something else.
Error changed_job_error(const std::string& name, const std::string& was, const std::string& is,
                        const std::string& path);

}  // namespace lmprep
