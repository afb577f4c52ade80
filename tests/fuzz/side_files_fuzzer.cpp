// Any bytes as what lies beside datatrove's and OLMo's ids: the reader refuses them, or gives each id once.
#include "dataset/formats/stored_gzip.hpp"
#include "dataset/reader.hpp"
#include "fuzz.hpp"
#include "support.hpp"

void fuzz(std::string_view input) {
  using namespace lmprep;
  static const testing::Scratch scratch;
  for (const char* name : {"ends.ds", "metadata.ds", "bounds.npy"})
    scratch.write(name, std::string(64, '\1'));
  scratch.write("ends.ds.index", input);
  scratch.write("metadata.ds.metadata", input);
  const std::string bounds = scratch.path("bounds.csv.gz");
  os::try_remove(bounds);
  OutputFile file(bounds, bounds, false);
  StoredGzip gzip(file);
  gzip.append(input);
  gzip.finish();
  file.close();

  for (const char* stem : {"ends", "metadata", "bounds"}) {
    testing::error_of([&] {
      const DatasetReader reader(scratch.path(stem));
      std::uint64_t ids = 0;
      for (SentenceCursor cursor(reader); !cursor.done();) {
        cursor.next();
        ids += cursor.ids().size();
      }
      expect(ids * size_of(reader.shape().storage.id_type) == 64, "the documents hold all ids");
    });
  }
}
