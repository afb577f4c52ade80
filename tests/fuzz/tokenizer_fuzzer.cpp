// Any bytes as each kind of a tokenizer's files: they are refused, or give ids within the vocabulary. Up to a
// byte 0xFF and a NUL the input is the main file; after that, merges, each side file and a text.
#include "base/utf8.hpp"
#include "fuzz.hpp"
#include "support.hpp"
#include "tokenizer/files/readers.hpp"
#include "tokenizer/files/side_files.hpp"

namespace {

using namespace lmprep;

void use(Blueprint blueprint, std::string_view text) {
  const auto tokenizer = compose_tokenizer(std::move(blueprint));
  EncodedTexts first;
  EncodedTexts again;
  const auto encoder = tokenizer->make_encoder({.cache_bytes = 4096, .finds_special_tokens = true});
  for (EncodedTexts* encoded : {&first, &again}) {
    MarkedText texts;
    texts.add("ab a  abab's<e>12 \u00E9e\u0301 \u2581\u732B aaaaaaaaaaaaaaaaaaaaaaaabcab\n");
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

void use_in_folder(Blueprint blueprint, MainFile kind, const ModelFile& side_file) {
  testing::error_of([&] {
    apply_folder_settings(read_side_files({side_file, side_file, std::nullopt, side_file}), kind, blueprint);
  });
  use(std::move(blueprint), side_file.content);
}

}  // namespace

void fuzz(std::string_view input) {
  constexpr std::string_view kDivider("\xFF\0", 2);
  const std::size_t end = std::min(input.rfind(kDivider), input.size());
  const ModelFile head{"head", std::string(input.substr(0, end))};
  const ModelFile tail{"tail", std::string(input.substr(std::min(end + kDivider.size(), input.size())))};
  testing::error_of([&] { use(read_vocabulary_and_merges(head, tail), tail.content); });
  testing::error_of([&] { use_in_folder(read_json_tokenizer(head), MainFile::tokenizer_json, tail); });
  testing::error_of([&] { use_in_folder(read_word_list(head), MainFile::word_list, tail); });
  testing::error_of([&] { use(read_rank_file(head, {.tiktoken_pattern = "o200k"}), tail.content); });
  testing::error_of([&] { read_side_files({.added_tokens = tail}); });
  testing::error_of([&] {
    if (auto blueprint = read_sentencepiece_model(head)) use(std::move(*blueprint), tail.content);
  });
  testing::error_of([&] {
    const Normalizers mapper = {make_precompiled_normalizer(head.content)};
    const std::string_view text = std::string_view(tail.content).substr(0, find_invalid_utf8(tail.content));
    expect(is_utf8(normalize_text(mapper, text)), "a map of characters gives UTF-8");
  });
}
