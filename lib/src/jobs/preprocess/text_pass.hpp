#pragma once

#include <optional>

#include "dataset/reader.hpp"
#include "jobs/preprocess/plan.hpp"
#include "store/dataset_builder.hpp"
#include "store/destination.hpp"

namespace lmprep {

/// Takes one planned text to its staged outputs, in two steps between which a dictionary can be built.
class TextPass {
 public:
  TextPass(Job& job, Destination& destination, const TextPlan& plan)
      : job_(job), destination_(destination), plan_(plan) {}

  /// With a `known` mapping, a single file goes straight to the `.bin`. `sharers` is the number of
  /// texts whose ids wait in memory together.
  void scan(PerWorker<ChunkEncoder>::Make make_encoder, const std::optional<IdMapping>& known,
            std::size_t sharers = 1);
  /// `manifest` holds what is common to the run. `vocabulary` names unknown words, and may be null.
  void finish(const IdMapping& mapping, Manifest manifest, const Vocabulary* vocabulary);
  /// In place of both steps, for a text whose shards are encoded.
  void assemble(Manifest manifest, bool keep);

  const TextPlan& plan() const { return plan_; }
  const ScanResult& scanned() const { return scanned_; }
  const Tally& tally() const { return tally_; }
  /// After finish(), for a text with a dataset or with alignments.
  DatasetReader read_back() const { return {dataset_->index.path(), dataset_->bin.path()}; }

 private:
  void list_inputs(Manifest& manifest) const;
  void add_manifest(Manifest manifest);

  Job& job_;
  Destination& destination_;
  const TextPlan& plan_;
  OutputFile* copy_ = nullptr;
  std::optional<StagedDataset> dataset_;
  std::optional<DatasetBuilder> builder_;
  ScanResult scanned_;
  Tally tally_;
};

}  // namespace lmprep
