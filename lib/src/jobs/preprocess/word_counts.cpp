#include "jobs/preprocess/word_counts.hpp"

#include "base/hash.hpp"
#include "shards/exchange.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

std::string_view word_of(std::string_view row) { return row.substr(0, row.rfind(' ')); }

}  // namespace

void write_word_counts(Job& job, const Vocabulary& vocabulary, std::size_t parcels, OutputFile& file) {
  const Slices slices{vocabulary.size() - vocabulary.specials(), 1 << 16};
  std::vector<std::vector<std::string>> rows(slices.count(), std::vector<std::string>(parcels));
  job.workers().for_each(slices.count(), [&](std::size_t slice) {
    for (std::size_t rank = slices.begin(slice); rank < slices.end(slice); ++rank) {
      const auto id = static_cast<TokenId>(vocabulary.specials() + rank);
      const std::string_view word = vocabulary.word(id);
      std::string& out = rows[slice][parcel_of(word, parcels)];
      out.append(word).append(" ").append(std::to_string(vocabulary.count(id))).append("\n");
    }
  });
  std::vector<std::string> joined(parcels);
  job.workers().for_each(parcels, [&](std::size_t parcel) {
    for (std::vector<std::string>& slice : rows) joined[parcel] += std::exchange(slice[parcel], {});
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
    for (std::string_view rows = content; !rows.empty();) {
      const std::string_view row = take_line(rows);
      const std::string_view word = word_of(row);
      const WordId id = sums.add(word, hash_word(word), supply);
      sums.count(id) += parse_decimal<std::int64_t>(row.substr(word.size() + 1)).value();
    }
  });
}

std::string select_word_counts(std::string_view rows, std::size_t parcel, std::size_t parcels) {
  std::string selected;
  while (!rows.empty()) {
    const std::string_view row = take_line(rows);
    if (parcel_of(word_of(row), parcels) == parcel) selected.append(row).append("\n");
  }
  return selected;
}

}  // namespace lmprep
