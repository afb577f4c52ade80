#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "tokenizer/decoders.hpp"
#include "tokenizer/decoding/text_table.hpp"

namespace lmprep {

/// Runs a tokenizer's decoders. Thread-safe.
///
/// They are defined on a list of strings, which is slow. But until they fuse the tokens, a token's text
/// depends only on its place, so they are run once for each id and place, and a TextTable keeps the result.
/// The exception is a run of byte tokens, which is judged as a whole. Their bytes are taken to be UTF-8, and
/// the rare text in which they are not is decoded again, step by step.
class DecoderChain {
 public:
  using Ids = std::span<const std::uint32_t>;
  /// What the first decoder gets for an id. Nothing for one that is not in use.
  using TokenOf = std::function<std::optional<std::string>(std::uint32_t id)>;

  /// The decoders must outlive it.
  DecoderChain(std::span<const TokenDecoder> decoders, std::uint32_t symbols, TokenOf token_of);
  DecoderChain(const DecoderChain&) = delete;
  DecoderChain& operator=(const DecoderChain&) = delete;

  void append(Ids ids, std::string& out) const;
  /// The same without the table.
  void append_step_by_step(Ids ids, std::string& out) const;

 private:
  TokenText text_at(std::uint32_t id, TokenPlace place) const;
  bool keeps_start(const std::string& token) const;
  bool has_whole_characters(Ids ids, std::string_view text, unsigned flags) const;

  std::span<const TokenDecoder> decoders_;
  std::span<const TokenDecoder> before_fusing_;
  std::span<const TokenDecoder> after_fusing_;
  TokenOf token_of_;
  TextTable table_;
};

}  // namespace lmprep
