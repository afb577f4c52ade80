#pragma once

#include <doctest/doctest.h>

#include <string>

#include "output/file_plan.hpp"
#include "support.hpp"

namespace lmprep::testing {

inline std::string planned_bytes(const FilePlan& plan, std::uint64_t begin, std::uint64_t end) {
  std::string made;
  plan.for_each_piece(begin, end, serial_for, [&](std::uint64_t at, std::string_view bytes) {
    CHECK(at == begin + made.size());
    made += bytes;
  });
  return made;
}

inline std::string planned_bytes(const FilePlan& plan) {
  return plan.existing ? read_file(plan.existing->path) : planned_bytes(plan, 0, plan.bytes());
}

}  // namespace lmprep::testing
