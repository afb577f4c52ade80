#include "shards/word_counts.hpp"

#include <array>

#include "base/hash.hpp"
#include "shards/exchange.hpp"

namespace lmprep {
namespace {

WordCount take_word_count(std::string_view& parcel) {
  constexpr std::size_t kHeadBytes = sizeof(std::int64_t) + sizeof(std::uint32_t);
  const std::string_view rest = parcel.substr(kHeadBytes);
  const auto count = load<std::int64_t>(parcel.data());
  const auto size = load<std::uint32_t>(parcel.data() + sizeof count);
  parcel = rest.substr(size);
  return {rest.substr(0, size), count};
}

}  // namespace

void append_word_count(const WordCount& counted, std::string& parcel) {
  parcel.append(bytes_of(std::array{counted.count}));
  parcel.append(bytes_of(std::array{static_cast<std::uint32_t>(counted.word.size())}));
  parcel.append(counted.word);
}

void write_word_counts(Job& job, std::size_t words, const std::function<WordCount(std::size_t)>& word_at,
                       std::size_t parcels, OutputFile& file) {
  const Slices slices{words, 1 << 16};
  std::vector<std::vector<std::string>> records(slices.count(), std::vector<std::string>(parcels));
  job.workers().for_each(slices.count(), [&](std::size_t slice) {
    for (std::size_t index = slices.begin(slice); index < slices.end(slice); ++index) {
      const WordCount counted = word_at(index);
      if (counted.count != 0) append_word_count(counted, records[slice][parcel_of(counted.word, parcels)]);
    }
  });
  std::vector<std::string> joined(parcels);
  job.workers().for_each(parcels, [&](std::size_t parcel) {
    for (std::vector<std::string>& slice : records) joined[parcel] += std::exchange(slice[parcel], {});
  });
  write_parcels(file, joined);
}

void add_word_counts(Job& job, std::size_t sources, const std::function<std::string(std::size_t)>& read,
                     WordTable& sums) {
  std::vector<WordTable::Supply*> supplies(job.workers().size());
  for (WordTable::Supply*& supply : supplies) supply = &sums.new_supply();
  job.workers().for_each(sources, [&](std::size_t source) {
    const std::string content = read(source);
    WordTable::Supply& supply = *supplies[Workers::current()];
    for (std::string_view parcel = content; !parcel.empty();) {
      const WordCount counted = take_word_count(parcel);
      sums.count(sums.add(counted.word, hash_word(counted.word), supply)) += counted.count;
    }
  });
}

}  // namespace lmprep
