// The steps that deal in spaces and their marks, and rewrite the pieces.
#include "text/unicode.hpp"
#include "tokenizer/splitters/byte_search.hpp"
#include "tokenizer/splitters/piece_splitter.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

/// Calls `rewrite(piece, starts_text, out, starts)` to append what stands for each piece, which may be
/// up to `growth` times as long.
template <class Rewrite>
void rewrite_pieces(MarkedText& text, Pieces& pieces, std::size_t growth, Rewrite rewrite) {
  PieceStarts& starts = pieces.spare_starts;
  starts.reset(growth * text.bytes.size());
  Buffer<char>& bytes = pieces.spare_text.bytes;
  bytes.clear();
  const std::uint32_t* mark = text.marks.data();
  const char* text_start = text.bytes.data();
  for_each_piece(text, pieces.starts, [&](std::string_view piece) {
    starts.set(bytes.size());
    if (piece.front() == kMarkByte) {
      bytes.push_back(kMarkByte);
      if (*mark++ == MarkedText::kEndOfText) text_start = piece.data() + 1;
    } else {
      rewrite(piece, piece.data() == text_start, bytes, starts);
    }
  });
  starts.shorten(bytes.size());
  std::swap(text.bytes, bytes);
  std::swap(pieces.starts, starts);
}

class Metaspace : public PieceSplitter {
 public:
  Metaspace(const SplitStep& step, bool at_white_space)
      : step_(step), mark_(padded_copy(step.text)), at_white_space_(at_white_space) {
    sought_ = first_bytes_where([&](std::uint8_t byte) {
      const bool may_start_space =
          (byte >= '\t' && byte <= '\r') || byte == 0xC2 || (byte >= 0xE1 && byte <= 0xE3);
      return byte == ' ' || byte == (mark_[0] & 0xFF) || (at_white_space && may_start_space);
    });
  }

  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const override {
    rewrite_pieces(text, pieces, mark_.size() + 1,
                   [&](std::string_view piece, bool starts_text, Buffer<char>& out, PieceStarts& starts) {
                     rewrite(piece, starts_text, out, starts, options);
                   });
  }

 private:
  void rewrite(std::string_view piece, bool starts_text, Buffer<char>& bytes, PieceStarts& starts,
               const EncoderOptions& options) const {
    Appender out(bytes);
    const bool always_prepends = step_.prepends == SplitStep::Prepends::always;
    const char* const mark = mark_.data();
    const std::size_t mark_size = mark_.size();
    bool owes_mark = always_prepends || (step_.prepends == SplitStep::Prepends::first && starts_text);
    std::size_t copied = 0;
    const auto copy_up_to = [&](std::size_t end) {
      if (end == copied) return;
      if (owes_mark) out.append_padded(mark, mark_size);
      owes_mark = false;
      out.append_padded(piece.data() + copied, end - copied);
    };
    for_each_byte_in(sought_, piece, options, [&](std::size_t at) {
      const bool is_blank = piece[at] == ' ';
      const std::size_t space = is_blank ? 1 : at_white_space_ ? space_at_start(piece.substr(at)) : 0;
      if (space == 0 && !piece.substr(at).starts_with(step_.text)) return;
      copy_up_to(at);
      const bool is_removed = at_white_space_ && space != 0;
      if (is_removed || step_.splits_at_mark) starts.set(out.size());
      if (!is_removed) out.append_padded(mark, mark_size);
      owes_mark = is_removed && always_prepends;
      copied = at + (space != 0 ? space : mark_size);
    });
    copy_up_to(piece.size());
  }

  SplitStep step_;
  Buffer<char> mark_;
  bool at_white_space_;
  ByteSet sought_;
};

class SpacePrefixer : public PieceSplitter {
 public:
  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& /*options*/) const override {
    rewrite_pieces(text, pieces, 2, [](std::string_view piece, bool, Buffer<char>& out, PieceStarts&) {
      if (!piece.starts_with(' ')) out.push_back(' ');
      out.append(piece);
    });
  }
};

class ByteSpeller : public PieceSplitter {
 public:
  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const override {
    std::string spelling;
    rewrite_pieces(text, pieces, 2, [&](std::string_view piece, bool, Buffer<char>& out, PieceStarts&) {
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
    for (std::size_t byte = 0; byte < joined.size(); ++byte) may_precede_cut_[byte] = !joined[byte];
  }

  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const override {
    if (text.bytes.empty()) return;
    const char* const bytes = text.bytes.data();
    const std::uint32_t mark = packed_char(kSpaceMark.data(), kSpaceMark.size());
    // From the second byte on, so `at` is the position of the byte before the mark.
    for_each_byte_in(first_byte_, text.view().substr(1), options, [&](std::size_t at) {
      if (packed_char(bytes + at + 1, kSpaceMark.size()) == mark && may_precede_cut_[bytes[at] & 0xFF])
        pieces.starts.set(at + 1);
    });
  }

 private:
  ByteSet first_byte_ = {{0xE2, 0xE2}};
  std::array<bool, 256> may_precede_cut_{};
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
