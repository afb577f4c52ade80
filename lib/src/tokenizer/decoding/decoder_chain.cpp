#include "tokenizer/decoding/decoder_chain.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

/// A byte token beyond ASCII.
constexpr unsigned kPartOfCharacter = TokenText::kFirstOwnFlag;
constexpr unsigned kHasNoText = TokenText::kFirstOwnFlag << 1;
/// What it does to a text is more than a table can say.
constexpr unsigned kNeedsSteps = TokenText::kFirstOwnFlag << 2;

/// Stands for the tokens around the one whose text is sought. Its mark shows whether it counts as the first.
constexpr std::string_view kAnyOtherToken = "\u2581\x01";

bool is_fusing(const TokenDecoder& decoder) { return decoder.scope == TokenDecoder::Scope::fuses; }
bool joins_bytes(const TokenDecoder& decoder) { return decoder.scope == TokenDecoder::Scope::byte_runs; }

bool only_mends(const TokenDecoder& decoder) { return decoder.scope == TokenDecoder::Scope::mends; }

TokenPlace special_ends_of(std::span<const TokenDecoder> decoders) {
  TokenPlace ends;
  for (const TokenDecoder& decoder : decoders) {
    ends.is_first |= decoder.special_ends.is_first;
    ends.is_last |= decoder.special_ends.is_last;
  }
  return ends;
}

std::vector<std::string> rewritten(std::span<const TokenDecoder> decoders, std::vector<std::string> tokens) {
  for (const TokenDecoder& decoder : decoders) decoder.rewrite(tokens);
  return tokens;
}

}  // namespace

DecoderChain::DecoderChain(std::span<const TokenDecoder> decoders, std::uint32_t symbols, TokenOf token_of)
    : decoders_(decoders),
      before_fusing_(decoders.begin(), std::ranges::find_if(decoders, is_fusing)),
      after_fusing_(std::find_if_not(before_fusing_.end(), decoders.end(), is_fusing), decoders.end()),
      token_of_(std::move(token_of)),
      table_({.ids = symbols, .special_ends = special_ends_of(before_fusing_)},
             [this](std::uint32_t id, TokenPlace place) { return text_at(id, place); }) {}

void DecoderChain::append(Ids ids, std::string& out) const {
  const std::size_t start = out.size();
  const unsigned flags = table_.append(ids, out);
  const std::string_view joined = std::string_view(out).substr(start);
  if ((flags & kNeedsSteps) != 0 || !has_whole_characters(ids, joined, flags)) {
    out.resize(start);
    return append_step_by_step(ids, out);
  }
  if (after_fusing_.empty() || (std::ranges::all_of(after_fusing_, only_mends) && is_utf8(joined))) return;
  std::vector<std::string> fused(1);
  fused[0] = joined;
  out.resize(start);
  for (const std::string& text : rewritten(after_fusing_, std::move(fused))) out += text;
}

void DecoderChain::append_step_by_step(Ids ids, std::string& out) const {
  std::vector<std::string> tokens;
  for (const std::uint32_t id : ids) {
    if (std::optional<std::string> token = token_of_(id)) tokens.push_back(std::move(*token));
  }
  for (const std::string& text : rewritten(decoders_, std::move(tokens))) out += text;
}

TokenText DecoderChain::text_at(std::uint32_t id, TokenPlace place) const {
  std::optional<std::string> token = token_of_(id);
  if (!token) return {"", kNeedsSteps};
  if (before_fusing_.empty()) return {std::move(*token)};

  std::vector<std::string> tokens;
  tokens.reserve(3);
  if (!place.is_first) tokens.emplace_back(kAnyOtherToken);
  const std::size_t own = tokens.size();
  tokens.push_back(*token);
  if (!place.is_last) tokens.emplace_back(kAnyOtherToken);
  for (const TokenDecoder& decoder : before_fusing_) {
    if (const std::optional<char> byte = joins_bytes(decoder) ? byte_of_token(tokens[own]) : std::nullopt) {
      if (&decoder != &before_fusing_.back()) return {"", kNeedsSteps};  // the next one sees the whole run
      return {std::string(1, *byte), (*byte & 0x80) != 0 ? kPartOfCharacter : 0};
    }
    decoder.rewrite(tokens);
  }

  TokenText text{std::move(tokens[own])};
  if (text.bytes.empty()) text.flags |= kHasNoText;
  if (text.bytes.empty() && place.is_first && keeps_start(*token)) text.flags |= TokenText::kKeepsStart;
  if (joins_bytes(before_fusing_.back()) && !is_utf8(text.bytes)) text.flags |= kNeedsSteps;
  return text;
}

bool DecoderChain::keeps_start(const std::string& token) const {
  const std::string other(kAnyOtherToken);
  return rewritten(before_fusing_, {token, other}).back() != rewritten(before_fusing_, {other, other}).back();
}

// If the whole is UTF-8, so is each run of byte tokens, unless a token without text divides a character.
bool DecoderChain::has_whole_characters(Ids ids, std::string_view text, unsigned flags) const {
  if ((flags & kPartOfCharacter) == 0) return true;
  if (!is_utf8(text)) return false;
  if ((flags & kHasNoText) == 0 || ids.size() < 3) return true;
  // Most often it is the BOS or the EOS.
  std::string own;
  if ((table_.append_at({}, ids.subspan(1, ids.size() - 2), own) & kHasNoText) == 0) return true;
  bool follows_no_text = false;
  for (const std::uint32_t& id : ids) {
    own.clear();
    table_.append_at({}, {&id, 1}, own);
    if (follows_no_text && !own.empty() && (own[0] & 0xC0) == 0x80) return false;
    follows_no_text = own.empty();
  }
  return true;
}

}  // namespace lmprep
