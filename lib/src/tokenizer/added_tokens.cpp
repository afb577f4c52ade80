#include "tokenizer/added_tokens.hpp"

#include "base/stop.hpp"
#include "base/utf8.hpp"
#include "text/unicode.hpp"

namespace lmprep {
namespace {

bool is_word_char_at(std::string_view text, std::size_t at) {
  return text[at] != kMarkByte && is_word_char(first_code_point(text.substr(start_of_char(text, at))).value);
}

bool touches_word(std::string_view text, std::size_t begin, std::size_t end) {
  return (begin != 0 && is_word_char_at(text, begin - 1)) || is_word_char_at(text, end);
}

std::size_t end_of_spaces(std::string_view text, std::size_t at) {
  while (space_at_start(text.substr(at)) != 0) at += space_at_start(text.substr(at));
  return at;
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::erase_if(tokens_, [](const AddedToken& token) { return token.content.empty(); });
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
    // The range often stays as it is, as along a run of blanks, and then needs no search.
    if (byte_of(*first) < 0) ++first;
    if (first != last && byte_of(*first) != byte)
      first = std::ranges::lower_bound(first, last, byte, {}, byte_of);
    if (first != last && byte_of(last[-1]) != byte)
      last = std::ranges::upper_bound(first, last, byte, {}, byte_of);
    if (first != last && first->content.size() == size + 1) longest = &*first;
  }
  return longest;
}

bool AddedTokenFinder::may_swallow_tokens() const {
  const auto can_be_swallowed = [](const AddedToken& token) {
    return token.takes_spaces_before && end_of_spaces(token.content, 0) == token.content.size();
  };
  return std::ranges::any_of(tokens_, &AddedToken::takes_spaces_after) &&
         std::ranges::any_of(tokens_, can_be_swallowed);
}

bool AddedTokenFinder::cut_out(const MarkedText& text, MarkedText& out, const EncoderOptions& options,
                               std::span<std::size_t> offsets) const {
  if (tokens_.empty()) return false;
  const std::string_view bytes = text.view();
  const std::uint32_t* marks = text.marks.data();
  std::size_t copied = 0;
  const auto copy = [&](std::string_view kept) {
    for (; !offsets.empty() && offsets[0] <= copied + kept.size(); offsets = offsets.subspan(1))
      offsets[0] = out.bytes.size() + offsets[0] - std::min(offsets[0], copied);
    out.bytes.append(kept);
    for (std::size_t at = 0; (at = kept.find(kMarkByte, at)) != std::string_view::npos; ++at)
      out.marks.push_back(*marks++);
  };
  out.clear();
  for (std::size_t at = 0; (at = find_byte_pair(options.kernel, text, at, starts_)) < bytes.size();) {
    throw_if_stopped(options.stop);
    const AddedToken* token = longest_at_start(bytes.substr(at));
    if (token == nullptr) {
      ++at;
      continue;
    }
    const std::size_t end = at + token->content.size();
    if (token->single_word && touches_word(bytes, at, end)) {
      at = end;
      continue;
    }
    // A token of spaces may lie within those that the token before it took. If it takes the spaces before
    // it, Hugging Face moves its start to the end of those, which leaves nothing of it.
    if (token->takes_spaces_before && end <= copied) {
      at = end;
      continue;
    }
    std::string_view before = bytes.substr(copied, at - std::min(at, copied));
    while (token->takes_spaces_before && space_at_end(before) != 0)
      before.remove_suffix(space_at_end(before));
    copy(before);
    out.add("", token->id);
    at = end;
    copied = token->takes_spaces_after ? end_of_spaces(bytes, end) : end;
  }
  if (copied != 0) copy(bytes.substr(copied));
  return copied != 0;
}

}  // namespace lmprep
