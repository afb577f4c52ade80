// For the JSON that simdjson has refused: what Python's json would make of it, or where it goes wrong.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/error.hpp"

namespace lmprep {

/// A record that simdjson accepts if Python's json, which Megatron uses, accepts the original. Every byte
/// keeps its offset.
struct SimplerJson {
  std::string text;
  std::size_t lone_surrogates = 0;
  /// What the zeros stand for, as parts of the original.
  std::vector<std::string_view> numbers = {};
};

/// Puts 0 for each number, and the escape `stand_in`, such as \uFFFD, for each lone surrogate.
SimplerJson simplify_json(std::string_view record, std::string_view stand_in);

/// The same record with each number's index in `numbers` in place of its zero.
std::string with_numbers_indexed(std::string_view record, const SimplerJson& simpler);

/// The same record with its own numbers, but for those that JSON lacks: NaN becomes null, and an infinity a
/// number that no double holds.
std::string with_strict_numbers(std::string_view record, const SimplerJson& simpler);

bool is_json_number(std::string_view word);

/// Says what is wrong with a record that is not one JSON object, and at which byte.
Error invalid_json_error(std::string_view record, const SimplerJson& simpler);

}  // namespace lmprep
