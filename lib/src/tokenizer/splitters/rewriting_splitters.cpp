// The steps that rewrite the pieces, most of them to mark spaces.
#include "text/unicode.hpp"
#include "tokenizer/splitters/piece_splitter.hpp"
#include "tokenizer/splitters/space_marks.hpp"

namespace lmprep {
namespace {

/// Calls `rewrite(piece, first_bytes, out, starts)` to append what stands for each piece, which may be up
/// to `growth` times as long. The piece's `first_bytes` stand for the first character of its text.
template <class Rewrite>
void rewrite_pieces(MarkedText& text, Pieces& pieces, std::size_t growth, Rewrite rewrite) {
  PieceStarts& starts = pieces.spare_starts;
  starts.reset(growth * text.bytes.size());
  Buffer<char>& bytes = pieces.spare_text.bytes;
  bytes.clear();
  const std::uint32_t* mark = text.marks.data();
  const FirstCharEnds& first_ends = pieces.first_char_ends;
  std::size_t texts_done = 0;
  std::size_t first_end = first_ends.empty() ? 1 : first_ends[0];
  for_each_piece(text, pieces.starts, [&](std::string_view piece) {
    starts.set(bytes.size());
    const auto offset = static_cast<std::size_t>(piece.data() - text.bytes.data());
    if (piece.front() != kMarkByte)
      return rewrite(piece, first_end - std::min(first_end, offset), bytes, starts);
    bytes.push_back(kMarkByte);
    if (*mark++ != MarkedText::kEndOfText) return;
    const std::size_t next_text = offset + 1;
    first_end = ++texts_done < first_ends.size() ? first_ends[texts_done] : next_text + 1;
  });
  pieces.first_char_ends.clear();  // the offsets have moved
  starts.shorten(bytes.size());
  std::swap(text.bytes, bytes);
  std::swap(pieces.starts, starts);
}

class Metaspace : public PieceSplitter {
 public:
  Metaspace(const SplitStep& step, bool at_white_space)
      : step_(step),
        always_prepends_(step.prepends == SplitStep::Prepends::always),
        at_white_space_(at_white_space) {
    // Then the blanks between two words become marks, and the cuts can be made afterwards.
    marks_in_bulk_ =
        step.text == kSpaceMark && (!at_white_space || (always_prepends_ && step.splits_at_mark));
    sought_ = first_bytes_where([&](std::uint8_t byte) {
      if (byte == ' ') return !marks_in_bulk_;
      const bool may_start_space =
          (byte >= '\t' && byte <= '\r') || byte == 0xC2 || (byte >= 0xE1 && byte <= 0xE3);
      return byte == (step.text[0] & 0xFF) || (at_white_space && may_start_space);
    });
  }

  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const override {
    rewrite_pieces(text, pieces, step_.text.size() + 1,
                   [&](std::string_view piece, std::size_t first_bytes, Buffer<char>& out,
                       PieceStarts& starts) { rewrite(piece, first_bytes, out, starts, options); });
    if (marks_in_bulk_ && step_.splits_at_mark) cut_before_marks(text, {}, pieces.starts, options);
  }

 private:
  void rewrite(std::string_view piece, std::size_t first_bytes, Buffer<char>& bytes, PieceStarts& starts,
               const EncoderOptions& options) const {
    Appender out(bytes);
    const std::string_view mark = step_.text;
    std::size_t done = 0;
    const std::size_t marked_bytes = step_.prepends == SplitStep::Prepends::first ? first_bytes : 0;
    const auto prepends_here = [&] { return always_prepends_ || done < marked_bytes; };
    bool owes_mark = prepends_here();
    // Takes a space of this size, or for 0 a mark of the text's own.
    const auto take_space = [&](std::size_t size) {
      const bool is_removed = at_white_space_ && size != 0;
      if (is_removed || step_.splits_at_mark) starts.set(out.size());
      if (!is_removed) out.append(mark);
      done += size != 0 ? size : mark.size();
      owes_mark = is_removed && prepends_here();
    };
    const auto take_words_up_to = [&](std::size_t end) {
      while (done < end && piece[done] == ' ') take_space(1);
      if (done == end) return;
      const std::string_view words = piece.substr(done, piece.find_last_not_of(' ', end - 1) + 1 - done);
      if (std::exchange(owes_mark, false)) out.append(mark);
      append_with_marks(words, at_white_space_ ? BlankRuns::thinned : BlankRuns::kept, out, options);
      done += words.size();
      while (done < end) take_space(1);
    };
    for_each_byte_in(sought_, piece, options, [&](std::size_t at) {
      const bool may_be_space = at_white_space_ || piece[at] == ' ';
      const std::size_t space = may_be_space ? space_at_start(piece.substr(at)) : 0;
      if (space == 0 && !piece.substr(at).starts_with(mark)) return;
      take_words_up_to(at);
      take_space(space);
    });
    take_words_up_to(piece.size());
  }

  SplitStep step_;
  bool always_prepends_;
  bool at_white_space_;
  bool marks_in_bulk_ = false;
  ByteSet sought_;
};

class SpacePrefixer : public PieceSplitter {
 public:
  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& /*options*/) const override {
    rewrite_pieces(text, pieces, 2, [](std::string_view piece, std::size_t, Buffer<char>& out, PieceStarts&) {
      if (!piece.starts_with(' ')) out.push_back(' ');
      out.append(piece);
    });
  }
};

class ByteSpeller : public PieceSplitter {
 public:
  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const override {
    std::string spelling;
    rewrite_pieces(text, pieces, 2,
                   [&](std::string_view piece, std::size_t, Buffer<char>& out, PieceStarts&) {
                     throw_if_stopped(options.stop);
                     spelling.clear();
                     append_spelling(piece, spelling);
                     out.append(spelling);
                   });
  }
};

class MarkCutter : public PieceSplitter {
 public:
  explicit MarkCutter(const std::bitset<256>& joined) {
    for (std::uint8_t byte = 0; byte < 0xC0; ++byte) {  // no character ends in a higher one
      if (joined[byte]) add_byte(byte, joined_);
    }
  }

  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const override {
    cut_before_marks(text, joined_, pieces.starts, options);
  }

 private:
  ByteSet joined_;
};

}  // namespace

std::unique_ptr<PieceSplitter> make_metaspace(const SplitStep& step, bool at_white_space) {
  return std::make_unique<Metaspace>(step, at_white_space);
}

std::unique_ptr<PieceSplitter> make_space_prefixer() { return std::make_unique<SpacePrefixer>(); }

std::unique_ptr<PieceSplitter> make_byte_speller() { return std::make_unique<ByteSpeller>(); }

std::unique_ptr<PieceSplitter> make_mark_cutter(const std::bitset<256>& joined) {
  return std::make_unique<MarkCutter>(joined);
}

}  // namespace lmprep
