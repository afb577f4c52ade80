#pragma once

#include <doctest/doctest.h>

#include <string>

#include "store/recipe.hpp"
#include "support.hpp"

namespace lmprep::testing {

inline std::string follow_recipe(const FileRecipe& recipe, std::uint64_t begin, std::uint64_t end) {
  std::string made;
  recipe.for_each_piece(begin, end, serial_for, [&](std::uint64_t at, std::string_view bytes) {
    CHECK(at == begin + made.size());
    made += bytes;
  });
  return made;
}

inline std::string follow_recipe(const FileRecipe& recipe) {
  return recipe.existing ? read_file(recipe.existing->path) : follow_recipe(recipe, 0, recipe.bytes());
}

}  // namespace lmprep::testing
