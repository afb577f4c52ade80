#include "store/concatenate.hpp"

#include "store/dataset_checks.hpp"

namespace lmprep {
namespace {

void add_counts(const DatasetPart& part, DatasetPart& total) {
  total.sentences += part.sentences;
  total.tokens += part.tokens;
  total.documents += part.documents;
}

}  // namespace

DatasetPart DatasetPart::at(const std::string& prefix) { return of(DatasetReader(prefix)); }

DatasetPart DatasetPart::of(const DatasetReader& reader) {
  return {reader.info().prefix, reader.sentences(), reader.tokens(), reader.data().identity(),
          reader.documents()};
}

void concatenate(Job& job, std::span<const DatasetPart> parts, Format format, const StagedDataset& output) {
  DatasetPart total;
  for (const DatasetPart& part : parts) add_counts(part, total);
  const std::size_t width = size_of(format.id_type);
  job.begin_progress(output.bin.name(), total.tokens * width);
  output.bin.reserve(total.tokens * width);
  const IndexWriter index(output.index, {format, total.sentences, total.documents}, total.tokens);
  DatasetPart done;
  for (const DatasetPart& part : parts) {
    const DatasetReader reader(part.prefix);
    if (DatasetPart::of(reader) != part)
      throw Error(ErrorKind::data, "the dataset was replaced during the merge", part.prefix);
    IndexWalk(job, reader).rewrite(index, done.sentences, done.tokens, done.documents);
    copy_into(output.bin, done.tokens * width, reader.data(), job.workers().loop());
    for (const auto& [column, file] : output.columns)
      copy_into(*file, done.tokens, reader.column_files().at(column), job.workers().loop());
    job.advance(part.tokens * width);
    add_counts(part, done);
  }
  output.close();
}

}  // namespace lmprep
