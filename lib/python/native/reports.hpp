// The jobs' results as the dataclasses of lmprep.reports.
#pragma once

#include <tuple>

#include "keywords.hpp"
#include "lmprep/examine.hpp"
#include "lmprep/learn.hpp"
#include "lmprep/merge.hpp"
#include "lmprep/preprocess.hpp"
#include "lmprep/select.hpp"
#include "lmprep/tokenize.hpp"

namespace lmprep::python {

// Each gives the name of the dataclass, and then its fields in order.
inline auto fields(const Message& r) { return std::tuple("Message", with_keywords(r).text, r.path, r.line); }
inline auto fields(const PhaseTime& r) {
  return std::tie("PhaseTime", r.name, r.wall_seconds, r.cpu_seconds);
}
inline auto fields(const Timings& r) {
  return std::tie("Timings", r.workers, r.kernel, r.phases, r.wall_seconds, r.serial_seconds);
}
inline auto fields(const DictionaryReport& r) {
  return std::tie("DictionaryReport", r.language, r.path, r.symbols, r.specials, r.padding);
}
inline auto fields(const DatasetReport& r) {
  return std::tie("DatasetReport", r.language, r.input, r.prefix, r.alignments, r.sentences, r.tokens,
                  r.replaced);
}
inline auto fields(const PreprocessReport& r) {
  return std::tie("PreprocessReport", r.dictionaries, r.datasets, r.warnings, r.text_bytes, r.text_tokens,
                  r.timings, r.input_files);
}
inline auto fields(const TokenizedDataset& r) {
  return std::tie("TokenizedDataset", r.key, r.held_out, r.prefixes, r.documents, r.sentences, r.tokens);
}
inline auto fields(const SpecialToken& r) { return std::tie("SpecialToken", r.id, r.text); }
inline auto fields(const TokenizeReport& r) {
  return std::tie("TokenizeReport", r.datasets, r.warnings, r.skipped_records, r.text_bytes, r.timings,
                  r.input_files, r.text_start, r.text_end, r.delimiter);
}
inline auto fields(const LearnBpeReport& r) {
  return std::tie("LearnBpeReport", r.output, r.vocab_size, r.merges, r.distinct_pieces, r.documents,
                  r.document_bytes, r.tokens, r.bytes_per_token, r.skipped_records, r.text_bytes,
                  r.input_files, r.warnings, r.timings);
}
inline auto fields(const MergeReport& r) { return std::tie("MergeReport", r.sentences, r.tokens); }
inline auto fields(const SelectedInput& r) {
  return std::tie("SelectedInput", r.name, r.shards, r.rows_in, r.tokens_in, r.rows_out, r.tokens_out,
                  r.epochs);
}
inline auto fields(const DroppedRows& r) { return std::tie("DroppedRows", r.reason, r.rows, r.tokens); }
inline auto fields(const SelectedDataset& r) {
  return std::tie("SelectedDataset", r.held_out, r.prefixes, r.rows, r.tokens);
}
inline auto fields(const SelectReport& r) {
  return std::tie("SelectReport", r.rows_in, r.tokens_in, r.rows_out, r.tokens_out, r.dropped, r.inputs,
                  r.datasets, r.warnings, r.timings);
}
inline auto fields(const Verdict& r) {
  return std::tie("Verdict", r.prefix, r.sentences, r.tokens, r.digests_checked, r.old_index, r.fault,
                  r.documents);
}
inline auto fields(const DatasetProfile::Percentile& r) {
  return std::tie("Percentile", r.percent, r.length);
}
inline auto fields(const DatasetProfile::LengthBin& r) {
  return std::tie("LengthBin", r.shortest, r.longest, r.sentences);
}
inline auto fields(const DatasetProfile::Token& r) { return std::tie("Token", r.id, r.word, r.count); }
inline auto fields(const DatasetProfile::Coverage& r) {
  return std::tie("Coverage", r.symbols, r.known_tokens);
}
inline auto fields(const DatasetProfile& r) {
  return std::tie("DatasetProfile", r.prefix, r.layout, r.dtype, r.dictionary, r.symbols, r.sentences,
                  r.tokens, r.length_percentiles, r.length_histogram, r.alignments, r.unknown, r.commonest,
                  r.coverage, r.documents, r.trained_tokens);
}

/// A number, a string, one of the structs above, or a vector or an optional of these.
template <class T>
nb::object to_python(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return to_str(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_python(*value) : nb::none();
  } else if constexpr (requires { value.begin(); }) {
    nb::list items;
    for (const auto& item : value) items.append(to_python(item));
    return items;
  } else {
    const auto construct = [](const char* name, const auto&... field) {
      return nb::module_::import_("lmprep.reports").attr(name)(to_python(field)...);
    };
    return std::apply(construct, fields(value));
  }
}

}  // namespace lmprep::python
