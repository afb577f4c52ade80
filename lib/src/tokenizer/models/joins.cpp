#include "tokenizer/models/joins.hpp"

#include "tokenizer/token_list.hpp"

namespace lmprep {

void Joins::add(std::string_view token) {
  std::uint32_t left = 0;
  bool left_is_whole = false;
  for (std::size_t at = 0; at < token.size();) {
    std::size_t size = 1;
    while (at + size < token.size() && is_continuation(token[at + size])) ++size;
    const bool is_whole = size <= 4 && !is_continuation(token[at]) && size == size_of_char(token[at]);
    const std::uint32_t right = is_whole ? packed_char(&token[at], size) : part(token[at]);
    if (at != 0 && is_whole && left_is_whole) {
      wholes_.add(left, right);
    } else if (at != 0) {
      parts_.add(left, right);
      has_parts_ = true;
    }
    if (at != 0 && size == kSpaceMark.size() && token.substr(at, size) == kSpaceMark)
      before_mark_.set(token[at - 1] & 0xFF);
    at += size;
    left = is_whole ? right : part(token[at - 1]);
    left_is_whole = is_whole;
  }
}

}  // namespace lmprep
