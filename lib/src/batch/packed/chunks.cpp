#include "batch/packed/chunks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <string_view>

#include "base/stop.hpp"

namespace lmprep::packed {
namespace {

/// Adds the first `tokens` of the document that begins with `sentence`, cut at each multiple of `limit`.
void add_chunks(std::uint64_t sentence, std::uint64_t tokens, std::uint32_t limit,
                std::span<const std::uint32_t> sizes, Chunks& chunks) {
  std::uint64_t offset = 0;
  for (std::uint64_t done = 0; done < tokens; done += limit) {
    for (; offset >= sizes[sentence]; ++sentence) offset -= sizes[sentence];
    chunks.starts.push_back({static_cast<std::uint32_t>(sentence), static_cast<std::uint32_t>(offset)});
    chunks.lengths.push_back(static_cast<std::uint32_t>(std::min<std::uint64_t>(limit, tokens - done)));
    offset += limit;
  }
}

std::uint64_t tokens_kept(std::uint64_t length, std::uint32_t limit, Overlong overlong) {
  if (length <= limit || overlong == Overlong::split) return length;
  return overlong == Overlong::truncate ? limit : 0;
}

}  // namespace

bool has_trained_label(const Dataset& dataset, ChunkStart start, std::uint64_t length) {
  if (!dataset.has_mask()) return length > 1;
  std::uint64_t offset = start.offset;
  for (std::uint64_t sentence = start.sentence, done = 0; done < length; ++sentence) {
    const IntView mask = dataset.mask(sentence);
    const std::uint64_t count = std::min<std::uint64_t>(mask.size - offset, length - done);
    const std::string_view bytes(static_cast<const char*>(mask.data) + offset, count);
    if (bytes.find_first_not_of('\0', done == 0 ? 1 : 0) != std::string_view::npos) return true;
    done += count;
    offset = 0;
  }
  return false;
}

Chunks cut_documents(const Dataset& dataset, std::uint32_t limit, Overlong overlong,
                     const std::stop_token& stop) {
  const auto refuse = [&](const std::string& text) {
    return Error(ErrorKind::data, text, dataset.prefixes().front());
  };
  const std::uint64_t cuts = overlong == Overlong::split ? dataset.tokens() / limit : 0;
  if (dataset.size() + cuts > UINT32_MAX)
    throw refuse(fmt::format("there are more than {} sequences to pack; select a part of them", UINT32_MAX));

  const std::vector<std::uint32_t> sizes = dataset.checked_sizes(stop);
  Chunks chunks;
  chunks.starts.reserve(dataset.documents());
  chunks.lengths.reserve(dataset.documents());
  PackingReport& report = chunks.report;
  std::uint64_t longest = 0;
  std::uint64_t longest_number = 0;
  for (std::uint64_t number = 0; number < dataset.documents(); ++number) {
    throw_if_stopped(stop);
    const SentenceRange document = dataset.document(number);
    const std::uint64_t length =
        std::accumulate(sizes.data() + document.begin, sizes.data() + document.end, std::uint64_t{0});
    const std::uint64_t kept = tokens_kept(length, limit, overlong);
    add_chunks(document.begin, kept, limit, sizes, chunks);
    if (length != 0) ++report.documents;
    if (length > limit) ++report.overlong_documents;
    const bool is_truncated = kept != 0 && kept < length;
    if (is_truncated && dataset.has_mask() && !has_trained_label(dataset, chunks.starts.back(), kept))
      ++report.untrained_documents;
    if (length > longest) longest_number = number;
    longest = std::max(longest, length);
    report.tokens += kept;
    report.lost_tokens += length - kept;
  }

  if (overlong == Overlong::error && report.overlong_documents != 0) {
    throw refuse(
        fmt::format("{} of {} documents are longer than sequence_length={}, and document {} has the most "
                    "tokens, {}; raise sequence_length, or set overlong to 'truncate', 'split' or 'drop'",
                    report.overlong_documents, report.documents, limit, longest_number, longest));
  }
  if (chunks.lengths.empty()) {
    throw refuse(report.documents == 0
                     ? "the dataset has no tokens to pack"
                     : "every document is longer than sequence_length, and would be dropped");
  }
  return chunks;
}

}  // namespace lmprep::packed
