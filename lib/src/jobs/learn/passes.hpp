// The passes of learn-bpe, for the whole job and for its shards.
#pragma once

#include <memory>
#include <vector>

#include "jobs/learn/model_kind.hpp"
#include "output/output_set.hpp"
#include "source/document_input.hpp"
#include "source/source.hpp"
#include "vocab/word_table.hpp"

namespace lmprep {

/// What follows from the options.
struct LearnPlan {
  std::unique_ptr<ModelKind> kind;
  DocumentFormat input_format = {};
  RecordOptions records = {};

  const std::string& directory() const { return kind->traits().directory; }
  ReadOptions reading() const { return input_format.reading(records); }
};

/// What a scan has read.
struct ReadAmount {
  std::uint64_t text_bytes = 0;
  std::uint64_t documents = 0;
  std::uint64_t document_bytes = 0;
  std::uint64_t skipped_records = 0;
  WhereTally where = {};
};

struct LearnedModel {
  Symbols symbols;
  std::vector<SymbolPair> merges;
  std::uint64_t distinct_pieces = 0;
  std::uint64_t tokens = 0;
};

/// Makes every refusal that needs no text.
LearnPlan plan_learning(Job& job, const LearnBpeOptions& options);

/// Throws if an output exists and may not be replaced. To be called again when publishing.
void claim_model(const LearnPlan& plan, const Input& input, OutputSet& outputs);

/// It throws once it outgrows the job's memory.
std::unique_ptr<WordTable> make_piece_table(const Job& job);
ReadAmount count_pieces(Job& job, const LearnPlan& plan, const Source& source, OutputSet& outputs,
                        WordTable& pieces);

/// Frees `pieces` before it merges. Throws if there are none, and warns if it cannot reach the size.
LearnedModel learn_merges(Job& job, const LearnBpeOptions& options, const LearnPlan& plan,
                          std::unique_ptr<WordTable> pieces, const ReadAmount& read, const Input& input);

void stage_model(Job& job, const LearnPlan& plan, const LearnedModel& model, OutputSet& outputs);

/// Without warnings and timings.
LearnBpeReport make_report(const LearnBpeOptions& options, const LearnedModel& model, const ReadAmount& read,
                           const Input& input);

}  // namespace lmprep
