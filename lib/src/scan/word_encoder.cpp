#include "scan/word_encoder.hpp"

#include "base/utf8.hpp"
#include "text/cleaner.hpp"
#include "text/separators.hpp"
#include "text/splitter.hpp"

namespace lmprep {

Unit word_unit() {
  return {
      Unit::Kind::word, kLongestWord,
      "a token is longer than the limit of 16 MiB; check that this is text, with spaces between its tokens"};
}

void WordEncoder::encode(TextChunk& chunk, EncodedChunk& encoded) {
  pad_with_spaces(chunk.buffer);
  encoded.lines = encode_padded(chunk.text(), encoded.outputs[0]);
}

ChunkLines WordEncoder::encode_padded(std::string_view text, IdChunk& out) {
  Splitter splitter(kernel_, text, out.line_ends);
  try {
    while (!splitter.done()) {
      const std::span<const std::uint32_t> edges = splitter.next_batch();
      cache_.look_up(text.data(), edges, out.ids.extend(edges.size() / 2).data());
    }
  } catch (const BadWord& bad) {
    const auto offset = static_cast<std::size_t>(bad.word.data() - text.data());
    if (bad.word.size() > kLongestWord)
      throw Error(ErrorKind::data, word_unit().too_long, "", line_at(text, offset));
    throw invalid_text_error(text, offset + find_invalid_utf8(bad.word), {});
  }
  return ChunkLines::of(text, out.line_ends.size(), splitter.first_lone_cr());
}

void WordEncoder::finish() {
  if (cache_.counting()) cache_.flush();
}

}  // namespace lmprep
