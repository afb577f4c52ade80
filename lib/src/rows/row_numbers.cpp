#include "rows/row_numbers.hpp"

#include <algorithm>

namespace lmprep {
namespace {

constexpr std::uint64_t kTokensInCountedBlock = 32768;

}  // namespace

std::uint64_t RowNumbers::at_token(const DatasetReader& reader, std::uint32_t delimiter,
                                   std::uint64_t token) {
  // A leading delimiter begins a further row, unless it is the first token.
  const std::uint64_t shift = reader.info().format().delimiter_leads() ? 1 : 0;
  Buffer<std::uint32_t> ids;
  const auto count_delimiters = [&](std::uint64_t first, std::uint64_t tokens) {
    reader.read_ids(first + shift, tokens, ids);
    return static_cast<std::uint64_t>(std::ranges::count(ids, delimiter));
  };
  const std::uint64_t rest = token % kTokensInCountedBlock;
  const std::uint64_t before = sum_before(token / kTokensInCountedBlock, [&](std::size_t block) {
    return count_delimiters(block * kTokensInCountedBlock, kTokensInCountedBlock);
  });
  return before + count_delimiters(token - rest, rest);
}

std::uint64_t RowNumbers::at_group(const IdTable& table, std::size_t group) {
  return sum_before(group, [&](std::size_t number) { return table.documents_in(number); });
}

std::uint64_t RowNumbers::sum_before(std::size_t block,
                                     const std::function<std::uint64_t(std::size_t)>& count_in) {
  const std::scoped_lock lock(mutex_);
  while (sums_.size() <= block) sums_.push_back(sums_.back() + count_in(sums_.size() - 1));
  return sums_[block];
}

}  // namespace lmprep
