#include "jobs/tokenize/passes.hpp"

#include <deque>

#include "io/path.hpp"
#include "jobs/tokenize/column_builder.hpp"
#include "jobs/tokenize/example_encoder.hpp"
#include "output/dataset_builder.hpp"
#include "output/tags/tag_builder.hpp"
#include "scan/split_check.hpp"

namespace lmprep {
namespace {

ScanRequest::MakeEncoder document_encoders(Job& job, const TokenizePlan& plan, const Source& source,
                                           WarningCounts& counts, SplitCheck& split_check) {
  // All workers share one cache. Half of it is slots, for two million pieces at most.
  const std::size_t slot_bytes =
      source.useful_cache_bytes(std::min(64 * kMiB, job.budget().total_bytes / 16));
  const EncoderOptions common{.kernel = job.kernel(),
                              .cache_bytes = 2 * slot_bytes,
                              .finds_special_tokens = plan.finds_special_tokens,
                              .memory_bytes = job.budget().total_bytes};
  return
      [&plan, &counts, &split_check, common](const std::stop_token& stop) -> std::unique_ptr<ChunkEncoder> {
        EncoderOptions encoding = common;
        encoding.stop = stop;
        encoding.has_breaks = plan.examples && plan.examples->keeps_literals;
        if (plan.examples)
          return std::make_unique<ExampleEncoder>(plan, counts, plan.tokenizer->make_encoder(encoding));
        return std::make_unique<DocumentEncoder>(plan.rules, RecordReader(plan.input_format, plan.records),
                                                 plan.tokenizer->make_encoder(encoding), counts.doubled_start,
                                                 split_check);
      };
}

std::vector<SpecialToken> spell_tokens(const LoadedTokenizer& tokenizer,
                                       const std::vector<std::uint32_t>& ids) {
  std::vector<SpecialToken> tokens;
  tokens.reserve(ids.size());
  for (const std::uint32_t id : ids) tokens.push_back({id, tokenizer.token_of(id)});
  return tokens;
}

}  // namespace

void claim_datasets(const TokenizePlan& plan, const Input& input, OutputSet& outputs) {
  outputs.protect(
      identities_of(input));  // Parquet is written under the names that corpora are published with
  outputs.claim(plan.outputs);
}

std::vector<EncodedPart> encode_documents(Job& job, const TokenizePlan& plan, const Source& source,
                                          OutputSet& outputs) {
  const IdMapping mapping{.storage = indexed_storage(plan.storage), .sentences = false};
  WarningCounts counts;
  SplitCheck split_check;
  ScanRequest request{source, outputs.staging(), document_encoders(job, plan, source, counts, split_check)};
  std::deque<DatasetBuilder> builders;
  std::deque<TagBuilder> tags;
  std::deque<ColumnBuilder> masks;
  for (const OutputSpec& spec : plan.outputs) {
    request.sinks.push_back(
        {&builders.emplace_back(job, outputs, spec.stem, mapping), &tags.emplace_back(job, outputs, spec)});
    if (plan.examples)
      request.sinks.back().push_back(&masks.emplace_back(job, outputs, spec.stem, Column::mask));
  }
  const ScanResult scanned = scan(job, request);
  if (plan.examples) warn_of_examples(*plan.examples, counts, source.input().name, job.warner());
  split_check.refuse_shared_texts(source.input().name);

  std::vector<EncodedPart> parts;
  std::uint64_t documents = 0;
  for (DatasetBuilder& builder : builders) {
    EncodedPart part = builder.finish(scanned, parts.size(), mapping);
    tags[parts.size()].finish(source.input(), scanned, parts.size(), part);
    if (plan.examples) part.columns[Column::mask] = masks[parts.size()].finish(scanned.outputs[parts.size()]);
    if (plan.records.text.errors == InvalidText::skip) part.stats.skipped = scanned.repairs;
    documents += part.stats.documents;
    part.stats.first_lines.clear();  // only pairs need them, and there may be a million files
    parts.push_back(std::move(part));
  }
  check_doubled_starts(counts, documents, source.input().name, job.warner());
  return parts;
}

void refuse_all_invalid(const std::vector<OutputPlan>& planned, const Input& input) {
  const auto has_documents = [](const OutputPlan& output) { return output.total.documents != 0; };
  if (planned.front().total.skipped == 0 || std::ranges::any_of(planned, has_documents)) return;
  throw Error(ErrorKind::data, "every record is invalid; run without --errors skip to see why", input.name);
}

void stage_datasets(Job& job, const TokenizePlan& plan, const Input& input, std::vector<OutputPlan>& planned,
                    OutputSet& outputs) {
  Manifest manifest = plan.manifest;
  list_inputs(input, manifest);
  warn_of_unmet_keys(job, planned, input.name);
  for (std::size_t i = 0; i < planned.size(); ++i) {
    OutputPlan& output = planned[i];
    manifest.options["json-keys"] = plan.output_keys[i];
    outputs.stage(output, manifest);
    if (output.total.tokens != 0 || output.total.text_bytes == 0) continue;
    const std::string remedy = output.spec.held_out ? "; raise --valid-fraction, or leave it out" : "";
    job.warn({"the dataset has no tokens, and most trainers refuse such a file" + remedy,
              outputs.path_of(output.datasets.front().stem)});
  }
}

TokenizeReport make_report(const TokenizeOptions& options, const TokenizePlan& plan, const Input& input,
                           const std::vector<OutputPlan>& planned) {
  TokenizeReport report{.skipped_records = planned.front().total.skipped,
                        .text_bytes = planned.front().total.text_bytes,
                        .input_files = input.files.size(),
                        .text_start = spell_tokens(*plan.tokenizer, plan.rules.frame_before),
                        .text_end = spell_tokens(*plan.tokenizer, plan.rules.frame_after)};
  if (const std::optional<std::uint32_t> id = plan.manifest.tokenizer->delimiter)
    report.delimiter = {*id, plan.tokenizer->token_of(*id)};
  for (std::size_t i = 0; i < planned.size(); ++i) {
    const TextStats& total = planned[i].total;
    TokenizedDataset dataset{plan.output_keys[i], plan.outputs[i].held_out, {}, total.documents, total.lines,
                             total.tokens};
    for (const std::string& stem : planned[i].stems())
      dataset.prefixes.push_back(sibling_of(options.output_prefix, stem));
    report.datasets.push_back(std::move(dataset));
  }
  report.where = planned.front().total.where.counts();
  report.mask_readers = mask_readers_of(plan.outputs.front());
  return report;
}

}  // namespace lmprep
