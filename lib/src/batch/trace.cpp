#include "batch/trace.hpp"

#include <algorithm>

#include "dataset/mapped/internals.hpp"

namespace lmprep {
namespace {

/// The start of a run, as far as it lies in one document.
Span first_span_of(const TokenRun& run) {
  const Dataset& dataset = run.dataset;
  const std::uint64_t sentence = DatasetInternals::sentence_at(dataset, run.first);
  const std::uint64_t document = DatasetInternals::document_of(dataset, sentence);
  const SentenceRange sentences = dataset.document(document);
  const std::uint64_t begin = DatasetInternals::first_token(dataset, sentences.begin);
  const std::uint64_t end = DatasetInternals::first_token(dataset, sentences.end);
  if (run.first < begin || run.first >= end) {
    throw Error(ErrorKind::data, "the index is damaged; 'lmprep verify' tells more",
                dataset.prefixes().front());
  }
  const NamedDocument named = DatasetInternals::name_document(dataset, document);
  return {.dataset = named.dataset,
          .document = named.number,
          .start = run.first - begin,
          .stop = std::min(run.first + run.count, end) - begin,
          .origin = dataset.origin(document),
          .metadata = dataset.metadata(document)};
}

/// Sentences of one document that follow each other make one span.
void append_span(Span span, std::vector<Span>& row) {
  const bool goes_on = !row.empty() && row.back().stop == span.start &&
                       row.back().document == span.document && row.back().dataset == span.dataset;
  if (goes_on) {
    row.back().stop = span.stop;
  } else {
    row.push_back(std::move(span));
  }
}

}  // namespace

TokenRun run_from(const Dataset& dataset, std::uint64_t sentence, std::uint64_t offset, std::uint64_t count) {
  return {dataset, DatasetInternals::first_token(dataset, sentence) + offset, count};
}

Trace trace_of(const RowRuns& rows) {
  Trace trace(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (TokenRun rest : rows[row]) {
      while (rest.count != 0) {
        Span span = first_span_of(rest);
        rest.first += span.stop - span.start;
        rest.count -= span.stop - span.start;
        append_span(std::move(span), trace[row]);
      }
    }
  }
  return trace;
}

}  // namespace lmprep
