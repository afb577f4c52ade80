#include "jobs/preprocess/count_files.hpp"

#include "base/hash.hpp"
#include "io/chunk_reader.hpp"
#include "text/separators.hpp"

namespace lmprep {

CountSummer::CountSummer(Job& job, WordTable& sums)
    : job_(job), sums_(sums), supplies_(job.workers().size()) {
  for (WordTable::Supply*& supply : supplies_) supply = &sums.new_supply();
}

void CountSummer::add(const std::string& path) {
  const FileRange file(os::File::open(path));
  job_.begin_progress(path, file.size());
  const auto reader =
      read_chunks(file, {Cuts{Cuts::After::line_feed}, file.size()}, job_.budget().chunk_bytes);
  std::vector<TextChunk> chunks(2 * job_.workers().size());
  job_.workers().run({
      .seats = chunks.size(),
      .claim = [&](std::size_t seat) { return reader->claim(chunks[seat]); },
      .work =
          [&](std::size_t seat) {
            reader->load(chunks[seat]);
            add_rows(chunks[seat].text());
          },
      .order = [&](std::size_t seat) { job_.advance(chunks[seat].stored_bytes); },
  });
}

void CountSummer::add_rows(std::string_view rows) {
  WordTable::Supply& supply = *supplies_[Workers::current()];
  while (!rows.empty()) {
    const std::string_view row = take_line(rows);
    const std::string_view word = row.substr(0, row.rfind(' '));
    sums_.count(sums_.add(word, hash_word(word), supply)) +=
        parse_decimal<std::int64_t>(row.substr(word.size() + 1)).value();
  }
}

}  // namespace lmprep
