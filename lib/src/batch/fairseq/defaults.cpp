#include "batch/fairseq/defaults.hpp"

#include <fmt/core.h>

#include "batch/fairseq/samples.hpp"

namespace lmprep {
namespace {

std::uint64_t rows_within_max_tokens(const LoaderOptions& options, std::uint32_t length) {
  const std::uint64_t limit = max_tokens_of(options);
  return limit == 0 || length == 0 ? UINT64_MAX : limit / length;
}

}  // namespace

void warn_of_default_max_tokens(const LoaderOptions& options, std::uint32_t length,
                                std::vector<Message>& warnings) {
  const std::uint64_t rows = rows_within_max_tokens(options, length);
  if (options.max_tokens || rows == 0 || rows >= options.max_sentences) return;
  warnings.push_back(
      {fmt::format("max_tokens has its default of {}, which allows {} rows of {} tokens and not "
                   "max_sentences={}; raise max_tokens",
                   max_tokens_of(options), rows, length, options.max_sentences)});
}

void warn_of_default_multiple(const LoaderOptions& options, std::uint32_t length,
                              std::vector<Message>& warnings) {
  if (options.required_batch_size_multiple) return;
  const std::uint64_t multiple = batch_size_multiple_of(options);
  const std::uint64_t asked = options.max_sentences;
  if (asked < multiple || asked % multiple == 0 || rows_within_max_tokens(options, length) < asked) return;
  warnings.push_back(
      {fmt::format("required_batch_size_multiple has its default of {}, which gives {} rows and not "
                   "max_sentences={}; set it to 1",
                   multiple, asked - asked % multiple, asked)});
}

}  // namespace lmprep
