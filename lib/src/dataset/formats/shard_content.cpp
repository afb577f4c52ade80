#include "dataset/formats/shard_content.hpp"

#include "base/stop.hpp"

namespace lmprep {
namespace {

std::uint64_t tokens_before(const DatasetReader& reader, std::uint64_t document) {
  return document == reader.sentences() ? reader.tokens() : reader.read_extents(document, 1)[0].start;
}

}  // namespace

std::uint64_t end_of_fitting(const DatasetReader& reader, std::uint64_t first, std::uint64_t room) {
  const std::uint64_t start = tokens_before(reader, first);
  if (reader.tokens() - start <= room) return reader.sentences();
  std::uint64_t fits = first;
  std::uint64_t too_long = reader.sentences();
  while (too_long - fits > 1) {
    const std::uint64_t middle = fits + (too_long - fits) / 2;
    if (tokens_before(reader, middle) - start <= room) {
      fits = middle;
    } else {
      too_long = middle;
    }
  }
  return fits;
}

void ShardContent::for_each_document(const std::function<void(SentenceCursor&)>& visit) const {
  for (const DocumentRun& run : runs) {
    DatasetFiles files = DatasetFiles::open(run.index_path, run.data_path);
    for (const auto& [column, path] : run.column_paths) files.columns.emplace(column, os::File::open(path));
    const DatasetReader reader(std::move(files));
    SentenceCursor cursor(reader, run.first);
    for (std::uint64_t done = 0; done < run.count; ++done) {
      throw_if_stopped(crew.stop);
      cursor.next();
      visit(cursor);
    }
  }
}

std::vector<ShardContent> cut_between_documents(const ShardContent& whole, std::uint64_t most_tokens) {
  if (whole.tokens <= most_tokens) return {whole};
  const ShardContent empty{whole.storage, whole.tokenizer_name};
  std::vector<ShardContent> shards = {empty};
  for (const DocumentRun& run : whole.runs) {
    const DatasetReader reader(run.index_path, run.data_path);
    for (std::uint64_t first = 0; first < reader.sentences();) {
      ShardContent& shard = shards.back();
      const bool is_overfull = shard.tokens > most_tokens;
      std::uint64_t end = is_overfull ? first : end_of_fitting(reader, first, most_tokens - shard.tokens);
      if (end == first && shard.documents != 0) {
        shards.push_back(empty);
        continue;
      }
      if (end == first) ++end;
      shard.runs.push_back({run.index_path, run.data_path, first, end - first, run.column_paths});
      shard.documents += end - first;
      shard.tokens += tokens_before(reader, end) - tokens_before(reader, first);
      first = end;
    }
  }
  return shards;
}

}  // namespace lmprep
