// Every kernel must agree with the reference on any bytes, whole and cut where the cut rule allows.
#include "text/splitter.hpp"

#include "fuzz.hpp"
#include "reference.hpp"
#include "text/separators.hpp"

namespace {

using lmprep::reference::Sentence;

void split_into(lmprep::Kernel kernel, std::string_view piece, std::vector<Sentence>& sentences) {
  lmprep::Buffer<char> text;
  text.append(piece);
  lmprep::pad_with_spaces(text);
  lmprep::Buffer<std::uint32_t> line_ends;
  lmprep::Splitter splitter(kernel, {text.data(), text.size()}, line_ends);
  Sentence words;
  while (!splitter.done()) {
    const auto edges = splitter.next_batch();
    for (std::size_t i = 0; i < edges.size(); i += 2)
      words.emplace_back(piece.substr(edges[i], edges[i + 1] - edges[i]));
  }
  std::size_t next = 0;
  for (const std::uint32_t end : line_ends) {
    while (next < end) sentences.back().push_back(words.at(next++));
    sentences.emplace_back();
  }
  while (next < words.size()) sentences.back().push_back(words[next++]);
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string text = std::string(input) + "\n";
  const std::vector<Sentence> expected = lmprep::reference::split(text);
  const std::size_t cut = std::min(lmprep::Cuts()(text, text.size() / 2), text.size());
  for (const lmprep::Kernel kernel : lmprep::supported_kernels()) {
    for (const std::size_t at : {std::size_t{0}, cut}) {
      std::vector<Sentence> sentences(1);
      split_into(kernel, std::string_view(text).substr(0, at), sentences);
      split_into(kernel, std::string_view(text).substr(at), sentences);
      sentences.pop_back();
      expect(sentences == expected, "the kernel splits as the reference does");
    }
  }
}
