#pragma once

#include <optional>

#include "dataset/reader.hpp"
#include "jobs/preprocess/file_lines.hpp"
#include "jobs/preprocess/plan.hpp"
#include "output/dataset_builder.hpp"
#include "output/tags/tag_builder.hpp"
#include "output/text_copy.hpp"

namespace lmprep {

/// Takes one planned text to its staged outputs: scan(), write(), stage(). A dictionary can be built between
/// the first two.
class TextPass {
 public:
  TextPass(Job& job, OutputSet& outputs, const TextPlan& plan) : job_(job), outputs_(outputs), plan_(plan) {}

  void scan(ScanRequest::MakeEncoder make_encoder, const std::optional<IdMapping>& known);
  /// `vocabulary` names unknown words, and may be null.
  void write(const IdMapping& mapping, const Vocabulary* vocabulary);
  /// In place of both, for a text that `shards` have encoded.
  void adopt(OutputPlan output, const std::vector<Input>& shards);
  /// `manifest` holds what is common to the run.
  void stage(Manifest manifest);

  const TextPlan& plan() const { return plan_; }
  bool is_written() const { return lines_.has_value(); }
  /// These four are for a text that is written, and the last two for one with a dataset or with alignments.
  const TextStats& stats() const { return lines_->stats; }
  const TextLines& lines() const { return *lines_; }
  const EncodedPart& part() const { return *part_; }
  DatasetReader read_back() const;

 private:
  Job& job_;
  OutputSet& outputs_;
  const TextPlan& plan_;
  std::optional<TextCopy> copy_;
  std::optional<DatasetBuilder> builder_;
  std::optional<TagBuilder> tags_;
  std::optional<ScanResult> scanned_;
  std::optional<TextLines> lines_;
  std::optional<EncodedPart> part_;
  std::optional<OutputPlan> output_;
};

}  // namespace lmprep
