// A CSV or a TSV gives the same texts on the same lines, or is refused, however it is cut into chunks.
#include "fuzz.hpp"
#include "source/csv/csv_text.hpp"
#include "source/documents.hpp"
#include "support.hpp"

namespace {

std::optional<std::string> texts_of(std::string_view input, const char* name, std::size_t chunk_bytes) {
  using namespace lmprep;
  const RecordOptions records{{"text"}, 1 << 20, {.errors = InvalidText::skip}};
  const DocumentFormat format = json_lines_format();
  RecordReader reader(format, records);
  std::string texts;
  const auto error = testing::error_of([&] {
    const TextFile file =
        open_csv_text(stream_memory(input), {}, {name}, format.reading(records), chunk_bytes);
    DocumentBatch batch;
    std::size_t lines = 0;
    for (TextChunk chunk; file.chunks->claim(chunk); lines += batch.lines.count) {
      file.chunks->load(chunk);
      reader.read(chunk, batch);
      for (std::size_t i = 0; i < batch.records.size(); ++i)
        texts.append(std::to_string(lines + batch.records[i].line)).append(batch.texts_of(i));
    }
  });
  return error ? std::nullopt : std::optional(texts);
}

}  // namespace

void fuzz(std::string_view input) {
  for (const char* name : {"in.csv", "in.tsv"})
    expect(texts_of(input, name, 4) == texts_of(input, name, 1 << 16), "the chunks do not matter");
}
