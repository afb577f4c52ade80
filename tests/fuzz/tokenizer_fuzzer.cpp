// Any bytes as a tokenizer's files: they are refused, or give ids within the vocabulary. Up to a NUL
// the input is a tokenizer.json or a vocabulary; after it, merges, a configuration and a text.
#include "base/utf8.hpp"
#include "fuzz.hpp"
#include "support.hpp"
#include "tokenizer/bpe_tokenizer.hpp"

namespace {

using namespace lmprep;

void use(BpeModel model, std::string_view text) {
  const auto tokenizer = make_bpe_tokenizer(std::move(model), 0);
  EncodedTexts first;
  EncodedTexts again;
  const auto encoder = tokenizer->make_encoder({.cache_bytes = 256});
  for (EncodedTexts* encoded : {&first, &again}) {
    MarkedText texts;
    texts.add("ab a  abab's<e>12 \u00E9e\u0301 aaaaaaaaaaaaaaaaaaaaaaaabcab\n");
    texts.add(text.substr(0, find_invalid_utf8(text)));
    encoder->encode(texts, *encoded);
  }
  expect(first.ends.size() == 2, "each text ends");
  expect(std::ranges::equal(first.ids, again.ids), "the cache changes nothing");
  for (const std::uint32_t id : first.ids)
    expect(id < tokenizer->traits().size, "an id is in the vocabulary");
  std::string decoded;
  tokenizer->decode(first.ids, decoded);
}

}  // namespace

void fuzz(std::string_view input) {
  const std::size_t end = std::min(input.find('\0'), input.size());
  const ModelFile head{"head", std::string(input.substr(0, end))};
  const ModelFile tail{"tail", std::string(input.substr(std::min(end + 1, input.size())))};
  testing::error_of([&] { use(parse_vocabulary_and_merges(head, tail), tail.content); });
  testing::error_of([&] {
    BpeModel model = parse_tokenizer_json(head);
    testing::error_of([&] { apply_config(tail, true, model); });
    use(std::move(model), tail.content);
  });
}
