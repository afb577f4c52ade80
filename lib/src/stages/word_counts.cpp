#include "stages/word_counts.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/hash.hpp"
#include "stages/partitions.hpp"

namespace lmprep {
namespace {

/// It stands for LF within a word, and occurs in no UTF-8.
constexpr char kLineFeedInWord = '\xFF';

/// Removes the next row. The word lies in `word`.
WordCount take_word_count(std::string_view& partition, std::string& word) {
  const std::string_view row = partition.substr(0, partition.find('\n'));
  partition = partition.substr(row.size() + 1);
  word = row.substr(0, row.rfind(' '));
  std::ranges::replace(word, kLineFeedInWord, '\n');
  return {word, parse_decimal<std::int64_t>(row.substr(word.size() + 1)).value()};
}

void append_word_count(const WordCount& counted, std::string& partition) {
  partition.append(counted.word);
  std::ranges::replace(std::span(partition).last(counted.word.size()), '\n', kLineFeedInWord);
  partition.append(" ").append(std::to_string(counted.count)).append("\n");
}

}  // namespace

void write_word_counts(Job& job, std::size_t words, const std::function<WordCount(std::size_t)>& word_at,
                       std::size_t partitions, OutputFile& file) {
  const Slices slices{words, 1 << 16};
  std::vector<std::vector<std::string>> records(slices.count(), std::vector<std::string>(partitions));
  job.workers().for_each(slices.count(), [&](std::size_t slice) {
    for (std::size_t index = slices.begin(slice); index < slices.end(slice); ++index) {
      const WordCount counted = word_at(index);
      if (counted.count != 0)
        append_word_count(counted, records[slice][partition_of(counted.word, partitions)]);
    }
  });
  std::vector<std::string> joined(partitions);
  job.workers().for_each(partitions, [&](std::size_t partition) {
    for (std::vector<std::string>& slice : records) joined[partition] += std::exchange(slice[partition], {});
  });
  write_partitions(file, joined);
}

void add_word_counts(Job& job, std::size_t sources, const std::function<std::string(std::size_t)>& read,
                     WordTable& sums) {
  std::vector<WordTable::Supply*> supplies(job.workers().size());
  for (WordTable::Supply*& supply : supplies) supply = &sums.new_supply();
  job.workers().for_each(sources, [&](std::size_t source) {
    const std::string content = read(source);
    WordTable::Supply& supply = *supplies[Workers::current()];
    std::string word;
    for (std::string_view partition = content; !partition.empty();) {
      const WordCount counted = take_word_count(partition, word);
      sums.count(sums.add(counted.word, hash_word(counted.word), supply)) += counted.count;
    }
  });
}

}  // namespace lmprep
