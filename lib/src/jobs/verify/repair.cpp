#include "jobs/verify/repair.hpp"

#include <fmt/core.h>

#include "io/path.hpp"
#include "io/staging.hpp"
#include "rows/dataset_checks.hpp"

namespace lmprep {
namespace {

// Two sizes that have changed places look just like one wrong offset. Without a digest, the sizes are
// believed if they make all sentences end alike, or if the offsets cannot be right and no lost </s> speaks
// against the sizes.
void check_sizes_are_sound(Job& job, const IndexWalk& damaged, const StoredDataset& repaired) {
  const DatasetReader& reader = repaired.reader;
  if (reader.tokens() == 0) return;
  Buffer<std::uint32_t> last_id;
  reader.read_ids(reader.tokens() - 1, 1, last_id);
  const SentenceEnds ends = survey_sentence_ends(job, reader, last_id[0]);
  if (ends.unmarked == 0 && !repaired.alignments) return;
  const bool has_lost_ends = last_id[0] == kEos && !repaired.has_documents() && !repaired.alignments;
  if (!has_lost_ends && !damaged.offsets_are_possible()) return;
  throw Error(
      ErrorKind::data,
      "the sizes may be what is damaged, since the sentences would not all end alike; make the dataset again",
      reader.index_path());
}

void check_repair(Job& job, const IndexWalk& damaged, const StoredDataset& repaired) {
  try {
    if (!repaired.manifest()) check_sizes_are_sound(job, damaged, repaired);
    check_dataset(job, repaired);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    throw Error(ErrorKind::data, "not repaired, since new offsets would not mend it: " + error.message().text,
                error.message().path);
  }
}

// Published by itself first, so that no crash during the repair can lose the only copy of the sizes.
std::string keep_old_index(Job& job, const DatasetReader& reader) {
  std::string kept = reader.index_path() + ".orig";
  for (int number = 1; os::exists(kept); ++number)
    kept = fmt::format("{}.orig{}", reader.index_path(), number);
  Staging staging(directory_of(kept), true, job.stop());
  OutputFile& copy = staging.create(file_name_of(kept), Staging::Role::content);
  copy_into(copy, 0, *reader.index(), job.workers().loop());
  copy.close();
  staging.publish([] {});
  return kept;
}

}  // namespace

std::optional<std::string> repair_offsets(Job& job, const StoredDataset& dataset) {
  const DatasetReader& reader = dataset.reader;
  if (!reader.index()) return std::nullopt;
  const IndexWalk walk(job, reader);
  if (!walk.find_wrong_offset()) return std::nullopt;

  Staging staging(directory_of(dataset.prefix), true, job.stop());
  OutputFile& index = staging.create(file_name_of(reader.index_path()), Staging::Role::marker);
  walk.rewrite(IndexWriter(index, reader.shape(), reader.tokens()));
  index.close();

  StoredDataset repaired = dataset;
  repaired.reader.replace_index(os::File::open(index.path()));
  check_repair(job, walk, repaired);

  std::string kept = keep_old_index(job, reader);
  staging.publish_results([&] { reader.check_not_replaced(); });
  return kept;
}

}  // namespace lmprep
