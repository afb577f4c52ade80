#include "tokenizer/files/known_ranks.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

/// Makes lists of tokens of the form `<|NAME|>`.
class BarredTokens {
 public:
  /// `names` has spaces between them.
  BarredTokens& named(std::string_view names) {
    for (const std::string& name : split_at(names, ' ')) tokens_.push_back("<|" + name + "|>");
    return *this;
  }

  BarredTokens& reserved(std::string_view use, int first, int last) {
    for (int number = first; number <= last; ++number)
      named(fmt::format("{}reserved_special_token_{}", use, number));
    return *this;
  }

  std::vector<std::string> take() { return std::move(tokens_); }

 private:
  std::vector<std::string> tokens_;
};

std::vector<std::string> llama3_special_tokens() {
  return BarredTokens()
      .named("begin_of_text end_of_text")
      .reserved("", 0, 1)
      .named("finetune_right_pad_id step_id start_header_id end_header_id eom_id eot_id python_tag image")
      .reserved("", 2, 245)
      .take();
}

std::vector<std::string> llama4_special_tokens() {
  return BarredTokens()
      .named(
          "begin_of_text end_of_text fim_prefix fim_middle fim_suffix header_start header_end eom eot step")
      .reserved("text_post_train_", 0, 5)
      .named("python_start python_end finetune_right_pad")
      .reserved("text_post_train_", 8, 68)
      .named("image_start image_end")
      .reserved("vision_", 0, 1)
      .named("tile_x_separator tile_y_separator")
      .reserved("vision_", 2, 5)
      .named("image")
      .reserved("vision_", 6, 6)
      .named("patch")
      .reserved("vision_", 7, 1047)
      .reserved("reasoning_", 0, 7)
      .named("reasoning_thinking_start reasoning_thinking_end")
      .reserved("", 0, 903)
      .take();
}

}  // namespace

std::optional<RankConventions> known_rank_conventions(std::uint64_t digest) {
  switch (digest) {
    case 0x81EDF8592E9B87DF:  // Llama 3
      return RankConventions{kCl100kRegex, llama3_special_tokens()};
    case 0x62CF281D25F0026D:  // Llama 4
      return RankConventions{kO200kRegex, llama4_special_tokens()};
    case 0xB27E004FEBFFBB31:  // r50k_base
    case 0x2A940832666320C5:  // p50k_base
      return RankConventions{kGpt2Regex, {"<|endoftext|>=50256"}};
    case 0x88D72581357E5436:  // cl100k_base
      return RankConventions{kCl100kWholeTailRegex,
                             {"<|endoftext|>=100257", "<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>",
                              "<|endofprompt|>=100276"}};
    case 0xBDB2E1AD24CAEB09:  // o200k_base
      return RankConventions{kO200kRegex, {"<|endoftext|>=199999", "<|endofprompt|>=200018"}};
    default:
      return std::nullopt;
  }
}

std::string_view rank_pattern_named(std::string_view pattern) {
  constexpr std::string_view kTiktokensGpt2 =
      R"('(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s)";
  constexpr std::string_view kTiktokensCl100k =
      R"('(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|)"
      R"(\s++$|\s*[\r\n]|\s+(?!\S)|\s)";
  if (pattern == "gpt2" || pattern == kTiktokensGpt2) return kGpt2Regex;
  if (pattern == "cl100k" || pattern == kTiktokensCl100k) return kCl100kWholeTailRegex;
  if (pattern == "llama3") return kCl100kRegex;
  if (pattern == "qwen") return kCl100kSingleDigitsRegex;
  if (pattern == "o200k") return kO200kRegex;
  if (pattern == "tekken") return kTekkenRegex;
  return pattern;
}

std::vector<std::string> early_tekken_special_tokens() {
  return split_at(
      "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] "
      "[TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] "
      "[/SYSTEM_PROMPT] [TOOL_CONTENT]",
      ' ');
}

}  // namespace lmprep
