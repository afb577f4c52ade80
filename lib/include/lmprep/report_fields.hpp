// The reports' members by name, from which front ends make Python's objects and JSON.
// tools/generate writes this file from the structs.
#pragma once

#include <utility>

#include "lmprep/error.hpp"
#include "lmprep/examine.hpp"
#include "lmprep/job.hpp"
#include "lmprep/learn.hpp"
#include "lmprep/merge.hpp"
#include "lmprep/packed_loader.hpp"
#include "lmprep/preprocess.hpp"
#include "lmprep/select.hpp"
#include "lmprep/text.hpp"
#include "lmprep/tokenize.hpp"

namespace lmprep {

template <class T>
std::pair<const char*, const T&> report_field(const char* name, const T& value) {
  return {name, value};
}

// Each calls `visit` once, with the report's name and then a report_field() for each member.
// clang-format off
auto visit_fields(const Message& r, auto visit) {
  return visit("Message", report_field("text", r.text), report_field("path", r.path),
    report_field("line", r.line));
}
auto visit_fields(const PhaseTime& r, auto visit) {
  return visit("PhaseTime", report_field("name", r.name), report_field("wall_seconds", r.wall_seconds),
    report_field("cpu_seconds", r.cpu_seconds));
}
auto visit_fields(const Timings& r, auto visit) {
  return visit("Timings", report_field("workers", r.workers), report_field("kernel", r.kernel),
    report_field("phases", r.phases), report_field("wall_seconds", r.wall_seconds),
    report_field("serial_seconds", r.serial_seconds));
}
auto visit_fields(const WhereCounts& r, auto visit) {
  return visit("WhereCounts", report_field("kept", r.kept), report_field("dropped", r.dropped));
}
auto visit_fields(const LearnBpeReport& r, auto visit) {
  return visit("LearnBpeReport", report_field("output", r.output), report_field("vocab_size", r.vocab_size),
    report_field("merges", r.merges), report_field("distinct_pieces", r.distinct_pieces),
    report_field("documents", r.documents), report_field("document_bytes", r.document_bytes),
    report_field("tokens", r.tokens), report_field("bytes_per_token", r.bytes_per_token),
    report_field("skipped_records", r.skipped_records), report_field("text_bytes", r.text_bytes),
    report_field("input_files", r.input_files), report_field("warnings", r.warnings),
    report_field("timings", r.timings), report_field("where", r.where));
}
auto visit_fields(const MergeReport& r, auto visit) {
  return visit("MergeReport", report_field("sentences", r.sentences), report_field("tokens", r.tokens),
    report_field("mask_readers", r.mask_readers), report_field("documents", r.documents));
}
auto visit_fields(const PackingReport& r, auto visit) {
  return visit("PackingReport", report_field("documents", r.documents),
    report_field("overlong_documents", r.overlong_documents), report_field("rows", r.rows),
    report_field("tokens", r.tokens), report_field("padding_tokens", r.padding_tokens),
    report_field("lost_tokens", r.lost_tokens), report_field("untrained_documents", r.untrained_documents),
    report_field("untrained_rows", r.untrained_rows), report_field("padding", r.padding()));
}
auto visit_fields(const DictionaryReport& r, auto visit) {
  return visit("DictionaryReport", report_field("language", r.language), report_field("path", r.path),
    report_field("symbols", r.symbols), report_field("specials", r.specials),
    report_field("padding", r.padding));
}
auto visit_fields(const DatasetReport& r, auto visit) {
  return visit("DatasetReport", report_field("language", r.language), report_field("input", r.input),
    report_field("prefix", r.prefix), report_field("alignments", r.alignments),
    report_field("sentences", r.sentences), report_field("tokens", r.tokens),
    report_field("replaced", r.replaced), report_field("where", r.where));
}
auto visit_fields(const PreprocessReport& r, auto visit) {
  return visit("PreprocessReport", report_field("dictionaries", r.dictionaries),
    report_field("datasets", r.datasets), report_field("warnings", r.warnings),
    report_field("text_bytes", r.text_bytes), report_field("text_tokens", r.text_tokens),
    report_field("timings", r.timings), report_field("input_files", r.input_files));
}
auto visit_fields(const DroppedRows& r, auto visit) {
  return visit("DroppedRows", report_field("reason", r.reason), report_field("rows", r.rows),
    report_field("tokens", r.tokens));
}
auto visit_fields(const SelectedInput& r, auto visit) {
  return visit("SelectedInput", report_field("name", r.name), report_field("shards", r.shards),
    report_field("rows_in", r.rows_in), report_field("tokens_in", r.tokens_in),
    report_field("rows_out", r.rows_out), report_field("tokens_out", r.tokens_out),
    report_field("epochs", r.epochs), report_field("share", r.share));
}
auto visit_fields(const SelectedDataset& r, auto visit) {
  return visit("SelectedDataset", report_field("held_out", r.held_out), report_field("prefixes", r.prefixes),
    report_field("rows", r.rows), report_field("tokens", r.tokens));
}
auto visit_fields(const FilteredRows& r, auto visit) {
  return visit("FilteredRows", report_field("filter", r.filter), report_field("rule", r.rule),
    report_field("rows", r.rows), report_field("tokens", r.tokens));
}
auto visit_fields(const SelectReport& r, auto visit) {
  return visit("SelectReport", report_field("rows_in", r.rows_in), report_field("tokens_in", r.tokens_in),
    report_field("rows_out", r.rows_out), report_field("tokens_out", r.tokens_out),
    report_field("dropped", r.dropped), report_field("inputs", r.inputs),
    report_field("datasets", r.datasets), report_field("warnings", r.warnings),
    report_field("timings", r.timings), report_field("mask_readers", r.mask_readers),
    report_field("filtered", r.filtered), report_field("split_rows", r.split_rows),
    report_field("split_pieces", r.split_pieces));
}
auto visit_fields(const TokenizedDataset& r, auto visit) {
  return visit("TokenizedDataset", report_field("key", r.key), report_field("held_out", r.held_out),
    report_field("prefixes", r.prefixes), report_field("documents", r.documents),
    report_field("sentences", r.sentences), report_field("tokens", r.tokens));
}
auto visit_fields(const SpecialToken& r, auto visit) {
  return visit("SpecialToken", report_field("id", r.id), report_field("text", r.text));
}
auto visit_fields(const TokenizeReport& r, auto visit) {
  return visit("TokenizeReport", report_field("datasets", r.datasets), report_field("warnings", r.warnings),
    report_field("skipped_records", r.skipped_records), report_field("text_bytes", r.text_bytes),
    report_field("timings", r.timings), report_field("input_files", r.input_files),
    report_field("text_start", r.text_start), report_field("text_end", r.text_end),
    report_field("delimiter", r.delimiter), report_field("mask_readers", r.mask_readers),
    report_field("where", r.where));
}
auto visit_fields(const DatasetProfile::Percentile& r, auto visit) {
  return visit("Percentile", report_field("percent", r.percent), report_field("length", r.length));
}
auto visit_fields(const DatasetProfile::LengthBin& r, auto visit) {
  return visit("LengthBin", report_field("shortest", r.shortest), report_field("longest", r.longest),
    report_field("sentences", r.sentences));
}
auto visit_fields(const DatasetProfile::Token& r, auto visit) {
  return visit("Token", report_field("id", r.id), report_field("word", r.word),
    report_field("count", r.count));
}
auto visit_fields(const DatasetProfile::Coverage& r, auto visit) {
  return visit("Coverage", report_field("symbols", r.symbols), report_field("known_tokens", r.known_tokens));
}
auto visit_fields(const DatasetProfile& r, auto visit) {
  return visit("DatasetProfile", report_field("prefix", r.prefix), report_field("layout", r.layout),
    report_field("dtype", r.dtype), report_field("dictionary", r.dictionary),
    report_field("symbols", r.symbols), report_field("sentences", r.sentences),
    report_field("tokens", r.tokens), report_field("length_percentiles", r.length_percentiles),
    report_field("length_histogram", r.length_histogram), report_field("alignments", r.alignments),
    report_field("unknown", r.unknown), report_field("commonest", r.commonest),
    report_field("coverage", r.coverage), report_field("documents", r.documents),
    report_field("trained_tokens", r.trained_tokens));
}
auto visit_fields(const Progress& r, auto visit) {
  return visit("Progress", report_field("phase", r.phase), report_field("path", r.path),
    report_field("done_bytes", r.done_bytes), report_field("total_bytes", r.total_bytes));
}
auto visit_fields(const Verdict& r, auto visit) {
  return visit("Verdict", report_field("prefix", r.prefix), report_field("sentences", r.sentences),
    report_field("tokens", r.tokens), report_field("digests_checked", r.digests_checked),
    report_field("old_index", r.old_index), report_field("fault", r.fault),
    report_field("documents", r.documents));
}
// clang-format on

}  // namespace lmprep
