#include "batch/fairseq/defaults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

namespace lmprep {
namespace {

bool is_left_at_default(const LoaderOptions& options, std::uint64_t LoaderOptions::*member,
                        std::string_view name) {
  return options.*member == LoaderOptions().*member &&
         std::ranges::find(options.chosen, name) == options.chosen.end();
}

std::uint64_t rows_within_max_tokens(const LoaderOptions& options, std::uint32_t length) {
  return options.max_tokens == 0 || length == 0 ? UINT64_MAX : options.max_tokens / length;
}

}  // namespace

void warn_of_default_max_tokens(const LoaderOptions& options, std::uint32_t length,
                                std::vector<Message>& warnings) {
  if (!is_left_at_default(options, &LoaderOptions::max_tokens, "max_tokens")) return;
  const std::uint64_t rows = rows_within_max_tokens(options, length);
  if (rows == 0) {
    warnings.push_back({fmt::format(
        "max_tokens has its default of {}, so samples of {} tokens are skipped; raise max_tokens",
        options.max_tokens, length)});
  } else if (rows < options.max_sentences) {
    warnings.push_back(
        {fmt::format("max_tokens has its default of {}, which allows {} rows of {} tokens and not "
                     "max_sentences={}; raise max_tokens",
                     options.max_tokens, rows, length, options.max_sentences)});
  }
}

void warn_of_default_multiple(const LoaderOptions& options, std::uint32_t length,
                              std::vector<Message>& warnings) {
  if (!is_left_at_default(options, &LoaderOptions::required_batch_size_multiple,
                          "required_batch_size_multiple"))
    return;
  const std::uint64_t multiple = options.required_batch_size_multiple;
  const std::uint64_t asked = options.max_sentences;
  if (asked < multiple || asked % multiple == 0 || rows_within_max_tokens(options, length) < asked) return;
  warnings.push_back(
      {fmt::format("required_batch_size_multiple has its default of {}, which gives {} rows and not "
                   "max_sentences={}; set it to 1",
                   multiple, asked - asked % multiple, asked)});
}

}  // namespace lmprep
