// What --exclude names: files of text, and datasets.
#pragma once

#include <string>
#include <vector>

#include "io/input.hpp"
#include "jobs/select/inputs.hpp"

namespace lmprep {

struct TestSources {
  Input texts = {};
  /// Each has one input, with its units and its own way to text.
  std::vector<SelectInputs> datasets = {};

  /// By a TestLine's file: those of `texts`, and then the datasets.
  std::vector<std::string> names() const;
};

TestSources find_test_sources(Job& job, const SelectOptions& options);

}  // namespace lmprep
