// A row as text, for the steps that cannot do with its ids.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/select/inputs.hpp"
#include "rows/row.hpp"

namespace lmprep {

/// One for each worker. A text has a line for each of a document's sentences, need not be UTF-8, and is valid
/// until the next call.
class RowText {
 public:
  explicit RowText(const SelectInputs& inputs) : inputs_(inputs) {}

  /// Of at most so many tokens from the row's start.
  std::string_view decode(const Row& row, std::size_t side, std::size_t most_tokens = SIZE_MAX);
  /// A text that has exactly the words that --exclude and --dedup near see.
  std::string_view spell(const Row& row, std::size_t side, const Spellings& spellings);

 private:
  const SelectInputs& inputs_;
  std::vector<std::uint32_t> ids_;
  std::string text_;
};

}  // namespace lmprep
