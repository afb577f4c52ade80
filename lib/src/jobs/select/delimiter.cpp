#include "jobs/select/delimiter.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "rows/row_reader.hpp"

namespace lmprep {
namespace {

/// How the first documents of a dataset end.
struct DocumentEnds {
  /// The id in which all of them end, if there is one.
  std::optional<std::uint32_t> common = {};
  /// Whether that ends several, and occurs nowhere else, as only a delimiter would.
  bool is_convincing = false;
  std::uint64_t documents = 0;
};

DocumentEnds sample_document_ends(const DatasetInfo& dataset) {
  RowSet sample{.form = {.tracks = {TrackForm()}}};
  sample.add_shard(0, {dataset});
  sample.cut_units(256 * kKiB);
  std::set<std::uint32_t> last_ids;
  bool occurs_within = false;
  DocumentEnds ends;
  RowReader(sample, RowReader::Ids::unchecked).read(0, [&](const Row& row) {
    const IdRun ids = row.tracks[0].ids;
    if (ids.size == 0) return;
    ++ends.documents;
    last_ids.insert(ids[ids.size - 1]);
    for (std::size_t i = 0; i + 1 < ids.size; ++i) occurs_within |= ids[i] == ids[ids.size - 1];
  });
  if (last_ids.size() == 1) ends.common = *last_ids.begin();
  ends.is_convincing = ends.common && ends.documents > 1 && !occurs_within;
  return ends;
}

class DelimiterFinder {
 public:
  DelimiterFinder(Job& job, const SelectOptions& options, const SelectInputs& inputs, DictionaryCache& cache)
      : job_(job), options_(options), inputs_(inputs), cache_(cache) {}

  std::optional<std::uint32_t> find(const std::vector<DatasetInfo>& unrecorded) {
    if (!inputs_.format().has_documents()) return kEos;
    const std::optional<Manifest>& origin = inputs_.tracks[0].origin;
    bool is_settled = origin && origin->tokenizer;
    if (is_settled) delimiter_ = origin->tokenizer->delimiter;
    for (const DatasetInfo& dataset : unrecorded) {
      const DocumentEnds ends = ends_of(dataset);
      if (ends.documents == 0) continue;
      if (!std::exchange(is_settled, true)) adopt_delimiter(ends, dataset);
      const bool differs = delimiter_ ? ends.common != delimiter_ : shows_delimiter(ends);
      if (!differs) continue;
      throw Error(
          ErrorKind::data,
          "its documents do not end as those of the other inputs do; make all with the same delimiter",
          dataset.prefix);
    }
    return delimiter_;
  }

 private:
  const LoadedTokenizer* tokenizer() const { return inputs_.tracks[0].tokenizer.get(); }

  bool shows_delimiter(const DocumentEnds& ends) const {
    if (tokenizer() == nullptr) return ends.is_convincing;
    return ends.common &&
           (tokenizer()->is_special(*ends.common) || ends.common == tokenizer()->traits().end_of_document);
  }

  void adopt_delimiter(const DocumentEnds& ends, const DatasetInfo& dataset) {
    if (!shows_delimiter(ends)) return;
    delimiter_ = ends.common;
    const bool matters = options_.min_tokens != 0 || options_.max_tokens || !options_.format.empty();
    if (tokenizer() != nullptr || !matters) return;
    job_.warn({fmt::format("the id {} ends the first documents and is taken for their delimiter; pass "
                           "--tokenizer-model to be sure, and to have it recorded",
                           *ends.common),
               dataset.prefix});
  }

  DocumentEnds ends_of(const DatasetInfo& dataset) {
    if (dataset.format().is_table()) return sample_document_ends(dataset);
    const StoredDataset stored(DatasetFiles::reopen(dataset), {.tokenizer_model = options_.tokenizer_model},
                               cache_);
    if (stored.reader.listed_sentences()) return sample_document_ends(dataset);
    if (stored.reader.delimiter()) return {stored.reader.delimiter(), true, 1};
    throw Error(ErrorKind::usage,
                fmt::format("only a delimiter divides the documents of {}, and no manifest names it; pass "
                            "--tokenizer-model",
                            dataset.format().title),
                dataset.prefix);
  }

  Job& job_;
  const SelectOptions& options_;
  const SelectInputs& inputs_;
  DictionaryCache& cache_;
  std::optional<std::uint32_t> delimiter_;
};

}  // namespace

std::optional<std::uint32_t> find_delimiter(Job& job, const SelectOptions& options,
                                            const SelectInputs& inputs,
                                            const std::vector<DatasetInfo>& unrecorded,
                                            DictionaryCache& cache) {
  return DelimiterFinder(job, options, inputs, cache).find(unrecorded);
}

}  // namespace lmprep
