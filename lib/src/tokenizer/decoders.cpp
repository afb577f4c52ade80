#include "tokenizer/decoders.hpp"

#include <algorithm>
#include <utility>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

using TokenSpellings = std::vector<std::string>;

/// Replaces each run of byte tokens by the tokens that `convert(bytes, out)` appends. `other` may change the
/// rest.
template <class Convert, class Other>
void decode_byte_runs(TokenSpellings& tokens, Convert convert, Other other) {
  TokenSpellings decoded;
  decoded.reserve(tokens.size());
  std::string bytes;
  const auto flush = [&] {
    if (!bytes.empty()) convert(std::exchange(bytes, {}), decoded);
  };
  for (std::string& token : tokens) {
    if (const auto byte = byte_of_token(token)) {
      bytes += *byte;
      continue;
    }
    flush();
    other(token);
    decoded.push_back(std::move(token));
  }
  flush();
  tokens = std::move(decoded);
}

TokenDecoder with_special_start(std::function<void(TokenSpellings&)> rewrite) {
  return {.rewrite = std::move(rewrite), .special_ends = {.is_first = true}};
}

}  // namespace

TokenDecoders make_byte_level_decoders() {
  const auto unspell = [](TokenSpellings& tokens) {
    for (std::string& token : tokens) append_spelled_bytes(std::exchange(token, {}), token);
  };
  const auto mend = [](TokenSpellings& fused) { fused[0] = with_valid_utf8(std::move(fused[0])); };
  return {{unspell}, make_fusing_decoder(), {mend, TokenDecoder::Scope::mends}};
}

TokenDecoder make_byte_fallback_decoder() {
  const auto convert = [](const std::string& bytes, TokenSpellings& out) {
    if (is_utf8(bytes)) return out.push_back(bytes);
    out.resize(out.size() + bytes.size(), std::string(kReplacementSign));
  };
  return {[=](TokenSpellings& tokens) { decode_byte_runs(tokens, convert, [](std::string&) {}); },
          TokenDecoder::Scope::byte_runs};
}

TokenDecoder make_fusing_decoder() {
  const auto fuse = [](TokenSpellings& tokens) {
    if (tokens.size() == 1) return;
    std::string text;
    for (const std::string& token : tokens) text += token;
    tokens = {std::move(text)};
  };
  return {fuse, TokenDecoder::Scope::fuses};
}

TokenDecoder make_spacing_decoder() {
  return with_special_start([](TokenSpellings& tokens) {
    for (std::size_t i = 1; i < tokens.size(); ++i) tokens[i].insert(0, " ");
  });
}

TokenDecoder make_replacing_decoder(SharedNormalizer replacer) {
  return {[replacer = std::move(replacer)](TokenSpellings& tokens) {
    Buffer<char> before;
    Buffer<char> replaced;
    for (std::string& token : tokens) {
      before.clear();
      replaced.clear();
      before.append(token);
      if (!token.empty()) replacer->append(bytes_of(before), replaced, {});
      token = bytes_of(replaced);
    }
  }};
}

TokenDecoder make_stripping_decoder(std::string stripped, std::size_t most_at_start,
                                    std::size_t most_at_end) {
  return {[=, stripped = std::move(stripped)](TokenSpellings& tokens) {
    for (std::string& token : tokens) {
      std::string_view kept = token;
      for (std::size_t i = 0; i < most_at_start && kept.starts_with(stripped); ++i)
        kept.remove_prefix(stripped.size());
      for (std::size_t i = 0; i < most_at_end && kept.ends_with(stripped); ++i)
        kept.remove_suffix(stripped.size());
      token = kept;
    }
  }};
}

TokenDecoder make_metaspace_decoder(std::string mark, bool was_prepended) {
  return with_special_start([=, mark = std::move(mark)](TokenSpellings& tokens) {
    for (std::string& token : tokens)
      replace_all(token, mark, was_prepended && &token == tokens.data() ? "" : " ");
  });
}

TokenDecoder make_wordpiece_decoder(std::string prefix, bool cleans_up) {
  return with_special_start([=, prefix = std::move(prefix)](TokenSpellings& tokens) {
    for (std::string& token : tokens) {
      const bool is_first = &token == tokens.data();
      if (!is_first && token.starts_with(prefix)) {
        token.erase(0, prefix.size());
      } else if (!is_first) {
        token.insert(0, " ");
      }
      if (!cleans_up) continue;
      for (const std::string_view sign : {" .", " ?", " !", " ,"}) replace_all(token, sign, sign.substr(1));
      replace_all(token, " ' ", "'");
      for (const std::string_view ending : {" n't", " 'm"}) replace_all(token, ending, ending.substr(1));
      replace_all(token, " do not", " don't");
      for (const std::string_view ending : {" 's", " 've", " 're"})
        replace_all(token, ending, ending.substr(1));
    }
  });
}

TokenDecoder make_suffix_decoder(std::string suffix) {
  auto rewrite = [suffix = std::move(suffix)](TokenSpellings& tokens) {
    for (std::string& token : tokens) replace_all(token, suffix, &token == &tokens.back() ? "" : " ");
  };
  return {.rewrite = std::move(rewrite), .special_ends = {.is_last = true}};
}

TokenDecoder make_sentencepiece_decoder(SentencePieceDecoding model) {
  const auto scope = model.has_byte_tokens ? TokenDecoder::Scope::byte_runs : TokenDecoder::Scope::tokens;
  auto rewrite = [model = std::move(model)](TokenSpellings& tokens) {
    // The mark that the normalizer put first goes again, and so do all that it would have removed there.
    bool at_start = model.adds_mark || model.removes_extra_spaces;
    const auto decode_token = [&](std::string& token) {
      if (std::ranges::binary_search(model.controls, token)) return token.clear();
      if (token == model.unknown) {
        token = model.unknown_surface;
      } else {
        if (at_start && token.starts_with(kSpaceMark)) token.erase(0, kSpaceMark.size());
        replace_all(token, kSpaceMark, " ");
      }
      at_start = at_start && token.empty() && model.removes_extra_spaces;
    };
    if (!model.has_byte_tokens) {
      for (std::string& token : tokens) decode_token(token);
      return;
    }
    const auto decode_bytes = [&](const std::string& bytes, TokenSpellings& out) {
      out.push_back(with_valid_utf8(bytes, Replaced::each_byte));
      at_start = false;
    };
    decode_byte_runs(tokens, decode_bytes, decode_token);
  };
  return {std::move(rewrite), scope, {.is_first = true}};
}

}  // namespace lmprep
