#include "output/gather/pieces.hpp"

#include <numeric>

namespace lmprep {

const Row& RowPicker::cut(const Row& row, const RowPiece& piece) {
  const Row::Track& whole = row.tracks[0];
  const std::size_t size = whole.ids.size;
  if (piece.end + piece.tail > size || piece.first_sentence + piece.sentences > row.sentences.size())
    throw changed_rows_error();
  const auto copy_tokens = [&](const char* values, std::size_t width, Buffer<char>& out) {
    out.clear();
    out.append({values, piece.head * width});
    out.append({values + piece.begin * width, (piece.end - piece.begin) * width});
    out.append({values + (size - piece.tail) * width, piece.tail * width});
    return out.data();
  };
  cut_ = row;
  cut_.tracks[0].ids = {copy_tokens(whole.ids.data, whole.ids.width, ids_), piece.tokens(), whole.ids.width};
  for (const Column column : form_.tracks[0].columns)
    cut_.tracks[0].columns[column] = copy_tokens(whole.columns[column], 1, columns_[column]);

  // The first sentence gains the head, and the last has what the others leave.
  const auto touched = row.sentences.subspan(piece.first_sentence, piece.sentences);
  sentences_.assign(touched.begin(), touched.end());
  sentences_.front() = piece.head + sentences_.front() - (piece.begin - piece.sentence_begin);
  sentences_.back() = piece.tokens() - std::accumulate(sentences_.begin(), sentences_.end() - 1, 0U);
  cut_.sentences = sentences_;
  return cut_;
}

}  // namespace lmprep
