// Any bytes as an index, and as a manifest: the readers refuse them, or stay inside the data.
#include "dataset/manifest.hpp"
#include "dataset/reader.hpp"
#include "fuzz.hpp"
#include "support.hpp"

void fuzz(std::string_view input) {
  using namespace lmprep;
  static const testing::Scratch scratch;
  static const std::string data = scratch.write("data.bin", std::string(64, '\1'));
  const std::string index = scratch.write("data.idx", input);
  testing::error_of([&] { parse_manifest(input, index); });
  const auto error = testing::error_of([&] {
    const DatasetReader reader(index, data);
    if (reader.lists_documents()) {
      expect(reader.read_document_bounds(0, reader.documents()).back() == reader.sentences(),
             "the documents hold all sequences");
    }
    SentenceCursor cursor(reader);
    for (std::uint64_t i = 0; i < reader.sentences(); ++i) {
      const std::uint32_t size = cursor.next();
      expect(cursor.extent().start + size <= reader.tokens(), "a sentence lies inside the data");
      expect(cursor.ids().size() == size, "a sentence has its size");
    }
  });
  expect(!error || error->message().text.find("changed size") == std::string::npos,
         "nothing is read past a file's end");
}
