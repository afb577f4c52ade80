#include "tokenizer/added_tokens.hpp"

#include "text/unicode.hpp"

namespace lmprep {

AddedTokenFinder::AddedTokenFinder(Kernel kernel, std::vector<AddedToken> tokens)
    : kernel_(kernel), tokens_(std::move(tokens)) {
  std::ranges::stable_sort(tokens_, {}, &AddedToken::content);
  for (const AddedToken& token : tokens_) {
    const std::string& content = token.content;
    const BytePair start{content[0], content.size() > 1 ? std::optional(content[1]) : std::nullopt};
    if (starts_.empty() || !(starts_.back() == start)) starts_.push_back(start);
  }
}

// Each byte narrows the range of the tokens that begin as the text does. The shortest comes first.
const AddedToken* AddedTokenFinder::longest_at_start(std::string_view text) const {
  const AddedToken* longest = nullptr;
  auto first = tokens_.begin();
  auto last = tokens_.end();
  for (std::size_t size = 0; size < text.size() && first != last; ++size) {
    const int byte = text[size] & 0xFF;
    const auto byte_of = [&](const AddedToken& token) {
      return size < token.content.size() ? token.content[size] & 0xFF : -1;
    };
    first = std::ranges::lower_bound(first, last, byte, {}, byte_of);
    last = std::ranges::upper_bound(first, last, byte, {}, byte_of);
    if (first != last && first->content.size() == size + 1) longest = &*first;
  }
  return longest;
}

bool AddedTokenFinder::cut_out(const MarkedText& text, MarkedText& out) const {
  if (tokens_.empty()) return false;
  const std::string_view bytes = text.view();
  const std::uint32_t* marks = text.marks.data();
  std::size_t copied = 0;
  const auto copy = [&](std::string_view kept) {
    const auto count = static_cast<std::size_t>(std::ranges::count(kept, kMarkByte));
    out.bytes.append(kept);
    out.marks.append({std::exchange(marks, marks + count), count});
  };
  out.clear();
  for (std::size_t at = 0; (at = find_byte_pair(kernel_, text, at, starts_)) < bytes.size();) {
    const AddedToken* token = longest_at_start(bytes.substr(at));
    if (token == nullptr) {
      ++at;
      continue;
    }
    // A token of spaces may lie within those that the token before it took.
    std::string_view before = bytes.substr(copied, at - std::min(at, copied));
    while (token->takes_spaces_before && space_at_end(before) != 0)
      before.remove_suffix(space_at_end(before));
    copy(before);
    out.add("", token->id);
    copied = at += token->content.size();
    while (token->takes_spaces_after && space_at_start(bytes.substr(copied)) != 0)
      copied += space_at_start(bytes.substr(copied));
  }
  if (copied != 0) copy(bytes.substr(copied));
  return copied != 0;
}

}  // namespace lmprep
