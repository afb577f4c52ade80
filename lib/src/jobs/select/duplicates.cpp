#include "jobs/select/duplicates.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "jobs/select/words/minhash.hpp"

namespace lmprep {
namespace {

std::uint64_t bits_of_key(std::uint64_t key) { return key; }
std::uint64_t bits_of_key(const Hash128& key) { return key.low; }

/// The high bits of a hash as a number below `count`.
std::uint64_t scaled_to(std::uint64_t hash, std::uint64_t count) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<std::uint64_t>(static_cast<Wide>(hash) * count >> 64);
}

// Each worker takes the keys with certain low bits, and enters their rows in order into a table of its own.
template <class Key>
std::vector<std::uint64_t> first_rows_with(Workers& workers, std::span<const Key> keys,
                                           std::span<const DropReason> reasons) {
  constexpr std::uint64_t kFree = UINT64_MAX;
  constexpr std::size_t kMostShares = 16;
  std::vector<std::uint64_t> first(keys.size());
  std::iota(first.begin(), first.end(), std::uint64_t{0});
  const std::size_t shares = std::bit_floor(std::min(workers.size(), kMostShares));
  workers.for_each(shares, [&](std::size_t share) {
    const auto is_own = [&](std::uint64_t row) {
      return (bits_of_key(keys[row]) & (shares - 1)) == share && !is_dropped(reasons[row]) &&
             keys[row] != Key();
    };
    std::uint64_t own = 0;
    for (std::uint64_t row = 0; row < keys.size(); ++row) own += is_own(row) ? 1 : 0;
    std::vector<std::uint64_t> table(own + own / 2 + 1, kFree);
    for (std::uint64_t row = 0; row < keys.size(); ++row) {
      if (!is_own(row)) continue;
      std::uint64_t place = scaled_to(bits_of_key(keys[row]), table.size());
      while (table[place] != kFree && keys[table[place]] != keys[row])
        place = place + 1 == table.size() ? 0 : place + 1;
      if (table[place] == kFree) {
        table[place] = row;
      } else {
        first[row] = table[place];
      }
    }
  });
  return first;
}

}  // namespace

LinkedRows::LinkedRows(std::uint64_t rows) : earlier_(rows) {
  std::iota(earlier_.begin(), earlier_.end(), std::uint64_t{0});
}

void LinkedRows::link(std::uint64_t one, std::uint64_t other) {
  one = first_of(one);
  other = first_of(other);
  earlier_[std::max(one, other)] = std::min(one, other);
}

// Each look-up halves the path that it takes.
std::uint64_t LinkedRows::first_of(std::uint64_t row) {
  while (earlier_[row] != row) {
    earlier_[row] = earlier_[earlier_[row]];
    row = earlier_[row];
  }
  return row;
}

std::vector<std::uint64_t> find_first_equal(Workers& workers, std::span<const Hash128> keys,
                                            std::span<const DropReason> reasons) {
  return first_rows_with(workers, keys, reasons);
}

std::vector<std::uint64_t> find_first_equal(Workers& workers, std::span<const std::uint64_t> keys,
                                            std::span<const DropReason> reasons) {
  static_assert(kNoBand == std::uint64_t());
  return first_rows_with(workers, keys, reasons);
}

}  // namespace lmprep
