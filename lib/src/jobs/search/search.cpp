#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/utf8.hpp"
#include "jobs/search/query.hpp"
#include "lmprep/examine.hpp"
#include "options/described.hpp"
#include "rows/text/text_reader.hpp"
#include "text/json_string.hpp"
#include "tokenizer/decoders.hpp"

namespace lmprep {
namespace {

using VisitMatches = std::function<void(std::span<const SearchMatch>)>;

constexpr std::size_t kCharactersAroundMatch = 60;
constexpr std::size_t kMostCharactersOfMatch = 200;

/// The offset that lies so many characters after `at`, or else the text's size.
std::size_t offset_after(std::string_view text, std::size_t at, std::size_t characters) {
  for (; at < text.size(); ++at) {
    if (!is_continuation(text[at]) && characters-- == 0) break;
  }
  return at;
}

std::string_view excerpt_around(std::string_view match, std::string_view text) {
  auto begin = static_cast<std::size_t>(match.data() - text.data());
  const std::size_t match_end = begin + offset_after(match, 0, kMostCharactersOfMatch);
  for (std::size_t left = kCharactersAroundMatch; left != 0 && begin != 0;) {
    if (!is_continuation(text[--begin])) --left;
  }
  return text.substr(begin, offset_after(text, match_end, kCharactersAroundMatch) - begin);
}

/// What one batch holds. Its rows count from 0, since where it stands is known only in order.
struct BatchMatches {
  std::vector<SearchMatch> matches;
  /// What ended the batch early, at `failed_row`. It counts only if the search gets that far.
  std::optional<Error> failure;
  std::size_t failed_row = 0;
};

class Searcher {
 public:
  Searcher(Job& job, const SearchOptions& options, const TextReader& reader, const VisitMatches& visit)
      : job_(job), options_(options), visit_(visit), limit_(options.limit.value_or(UINT64_MAX)) {
    for (std::size_t side = 0; side < reader.sides(); ++side) {
      const std::optional<RoundTrip>& round_trip = reader.round_trip(side);
      queries_.push_back(round_trip ? make_query(job, options, *round_trip)
                                    : Query{pattern_as_given(options)});
    }
  }

  std::uint64_t found() const { return found_; }
  bool has_enough() const { return found_ == limit_; }

  void look_into(const TextBatch& batch, BatchMatches& result) {
    result.matches.clear();
    result.failure.reset();
    for (std::size_t row = 0; row < batch.rows() && result.matches.size() < limit_ && !is_over_; ++row) {
      try {
        look_into_row(batch, row, result.matches);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::stopped) throw;
        result.failure = error;
        result.failed_row = row;
        return;
      }
    }
  }

  void pass_on(const TextBatch& batch, BatchMatches& result) {
    const auto matches = std::span(result.matches).first(std::min(result.matches.size(), limit_ - found_));
    for (SearchMatch& match : matches) match.document += rows_;
    if (visit_ && !matches.empty()) visit_(matches);
    found_ += matches.size();
    is_over_ = has_enough() || result.failure;
    if (result.failure && !has_enough()) {
      throw Error(result.failure->kind(),
                  fmt::format("document {}: {}", rows_ + result.failed_row, result.failure->message().text),
                  options_.prefix);
    }
    rows_ += batch.rows();
  }

  void warn_of_missing_word() {
    const Query* query = query_with_unknowns_;
    if (query == nullptr || has_enough()) return;
    job_.warn({fmt::format("the dictionary lacks {}, so the dataset may have <unk> where the input had it",
                           excerpt(query->missing_word.value_or(""))),
               options_.prefix});
  }

 private:
  void look_into_row(const TextBatch& batch, std::size_t row, std::vector<SearchMatch>& matches) {
    bool has_match = false;
    // Megatron stores an empty text as a document without a sequence.
    const std::size_t texts = batch.texts_in(row);
    for (std::size_t number = 0; number < std::max<std::size_t>(texts, 1); ++number) {
      const Query& query = queries_[queries_.size() == 1 ? 0 : number];
      std::string_view text = texts == 0 ? "" : batch.text(row, number).bytes;
      std::string mended;
      if (!is_utf8(text)) text = mended = with_valid_utf8(std::string(text));
      if (query.missing_word && query_with_unknowns_ == nullptr &&
          text.find("<unk>") != std::string_view::npos)
        query_with_unknowns_ = &query;

      const SearchPattern::Found found = query.pattern.find(text, visit_ ? UINT64_MAX : 1, job_.stop());
      if (found.count == 0) continue;
      if (!std::exchange(has_match, true)) matches.push_back(first_match_in(batch, row, found.first, text));
      matches.back().count += found.count;
    }
  }

  SearchMatch first_match_in(const TextBatch& batch, std::size_t row, std::string_view match,
                             std::string_view text) const {
    if (!visit_) return {};
    const RowTag tag = batch.tag(row);
    return {row, tag.origin(), std::string(tag.metadata), 0, std::string(excerpt_around(match, text))};
  }

  Job& job_;
  const SearchOptions& options_;
  const VisitMatches& visit_;
  std::uint64_t limit_;
  std::vector<Query> queries_;  ///< By side.

  std::uint64_t rows_ = 0;
  std::atomic<std::uint64_t> found_ = 0;
  /// Lets the workers drop the batches that they have begun.
  std::atomic<bool> is_over_ = false;
  std::atomic<const Query*> query_with_unknowns_ = nullptr;
};

}  // namespace

void append_json_line(const SearchMatch& match, std::string& out) {
  out.append(R"({"document": )").append(std::to_string(match.document));
  out += R"(, "origin": )";
  append_json_string(with_valid_utf8(match.origin), out);
  out.append(R"(, "metadata": )").append(match.metadata);
  out.append(R"(, "count": )").append(std::to_string(match.count));
  out += R"(, "excerpt": )";
  append_json_string(match.excerpt, out);
  out += "}\n";
}

std::uint64_t search(const SearchOptions& options, const VisitMatches& visit, const Monitor& monitor) {
  check_options(options);
  pattern_as_given(options);  // to refuse it before anything is loaded
  return run_job(options.resources, monitor, [&](Job& job) {
    const DatasetView view = open_dataset(options.prefix);
    TextReader reader(job, view,
                      {.dictionary = options.dictionary,
                       .joins_subwords = true,
                       .tags = visit ? RowReader::Tags::read : RowReader::Tags::unread,
                       .tries_round_trips = true,
                       .offers_ids = false});
    Searcher searcher(job, options, reader, visit);
    reader.read<BatchMatches>({}, {.in_parallel = std::bind_front(&Searcher::look_into, &searcher),
                                   .in_order = std::bind_front(&Searcher::pass_on, &searcher),
                                   .has_enough = [&] { return searcher.has_enough(); }});
    searcher.warn_of_missing_word();
    return searcher.found();
  });
}

}  // namespace lmprep
