#pragma once

#include <string>

#include "run/job.hpp"
#include "vocab/word_table.hpp"

namespace lmprep {

/// Adds up the dictionaries that shards wrote, in parallel and without holding any of them in memory.
class CountSummer {
 public:
  CountSummer(Job& job, WordTable& sums);

  /// The file is lmprep's own, and its digest has been checked.
  void add(const std::string& path);

 private:
  void add_rows(std::string_view rows);

  Job& job_;
  WordTable& sums_;
  std::vector<WordTable::Supply*> supplies_;
};

}  // namespace lmprep
