#include "tokenizer/splitters/pcre2.hpp"

#include <fmt/core.h>

#include <array>

#include "base/bytes.hpp"
#include "base/utf8.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLargestJitStack = 256 * kMiB;

std::string pcre2_message(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

template <class T>
std::shared_ptr<T> owned_by_pcre2(T* pointer, void (*release)(T*)) {
  if (pointer == nullptr) throw std::bad_alloc();
  return {pointer, release};
}

}  // namespace

std::shared_ptr<pcre2_code> compile_pcre2(std::string_view pattern, std::uint32_t options,
                                          std::string_view written, ErrorKind kind) {
  int status = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                                   PCRE2_UTF | PCRE2_UCP | options, &status, &offset, nullptr);
  if (code == nullptr)
    throw Error(kind, fmt::format("the pattern {} is invalid: {}", excerpt(written), pcre2_message(status)));
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // if this fails, matching is only slower
  return owned_by_pcre2(code, pcre2_code_free);
}

Pcre2Matcher::Pcre2Matcher()
    : match_(owned_by_pcre2(pcre2_match_data_create(1, nullptr), pcre2_match_data_free)),
      context_(owned_by_pcre2(pcre2_match_context_create(nullptr), pcre2_match_context_free)) {
  pcre2_set_match_limit(context(), 1U << 30);                // a long run of spaces takes a step for each
  pcre2_set_heap_limit(context(), kLargestJitStack / kKiB);  // which serves as the stack without the JIT
}

int Pcre2Matcher::match(const pcre2_code* code, std::string_view text, std::size_t from,
                        std::uint32_t options) {
  const auto attempt = [&] {
    return pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                       PCRE2_NO_UTF_CHECK | options, match_.get(), context());
  };
  const int status = attempt();
  if (status != PCRE2_ERROR_JIT_STACKLIMIT || stack_) return status;
  stack_ = owned_by_pcre2(pcre2_jit_stack_create(32 * kKiB, kLargestJitStack, nullptr), pcre2_jit_stack_free);
  pcre2_jit_stack_assign(context(), nullptr, stack_.get());
  return attempt();
}

}  // namespace lmprep
