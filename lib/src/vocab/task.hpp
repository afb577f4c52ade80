#pragma once

#include <memory>
#include <string>
#include <vector>

#include "vocab/vocabulary.hpp"

namespace lmprep {

/// What one of fairseq's tasks does to a dictionary.
struct Task {
  std::vector<std::string> specials_when_built;
  std::vector<std::string> specials_when_loaded;
  bool appends_mask_when_loaded = false;
};

/// Throws for a name that fairseq does not ship.
Task task_named(const std::string& name);

}  // namespace lmprep
