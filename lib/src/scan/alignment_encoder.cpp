#include "scan/alignment_encoder.hpp"

#include <fmt/core.h>

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/separators.hpp"
#include "text/splitter.hpp"

namespace lmprep {

void AlignmentEncoder::encode(TextChunk& chunk, EncodedChunk& encoded) {
  pad_with_spaces(chunk.buffer);
  const std::string_view text = chunk.text();
  IdChunk& out = encoded.outputs[0];
  Splitter splitter(kernel_, text, out.line_ends);
  while (!splitter.done()) {
    const std::span<const std::uint32_t> edges = splitter.next_batch();
    for (std::size_t i = 0; i < edges.size(); i += 2) {
      const std::string_view pair = text.substr(edges[i], edges[i + 1] - edges[i]);
      const std::size_t dash = pair.find('-');
      for (const std::string_view digits :
           {pair.substr(0, dash), dash == std::string_view::npos ? "" : pair.substr(dash + 1)}) {
        const auto position = parse_decimal<std::uint32_t>(digits);
        if (!position || *position > INT32_MAX) {
          throw Error(
              ErrorKind::data,
              fmt::format("{} is not an alignment; expected two word positions, such as 0-3", excerpt(pair)),
              "", line_at(text, edges[i]));
        }
        out.ids.push_back(*position);
      }
    }
  }
  for (std::uint32_t& end : out.line_ends) end *= 2;
  out.tag_lines();
  encoded.lines = {out.line_ends.size(), splitter.first_lone_cr()};
}

}  // namespace lmprep
