// Splitting by any pattern.
#include "base/stop.hpp"
#include "tokenizer/splitters/piece_splitter.hpp"

namespace lmprep {
namespace {

class PatternSplitter : public PieceSplitter {
 public:
  explicit PatternSplitter(const SplitStep& step)
      : regex_(step.text, step.dialect), behavior_(step.behavior), inverted_(step.inverted) {}

  void split(MarkedText& text, Pieces& pieces, const EncoderOptions& options) const override {
    const std::uint32_t* mark = text.marks.data();
    std::uint64_t text_number = 1;
    std::string unchanged;
    try {
      for_each_piece(text, pieces.starts, [&](std::string_view piece) {
        if (piece.front() == kMarkByte) {
          if (*mark++ == MarkedText::kEndOfText) ++text_number;
          return;
        }
        const auto offset = static_cast<std::size_t>(piece.data() - text.bytes.data());
        // A pattern may look behind, at what has been removed.
        if (behavior_ == Behavior::removed) piece = unchanged.assign(piece);
        split_piece(piece, offset, text, pieces, options.stop);
      });
    } catch (const Error& error) {
      throw Error(error.kind(), error.message().text, "", text_number);
    }
  }

 private:
  using Behavior = SplitStep::Behavior;

  bool cuts_between(bool first_matches, bool second_matches) const {
    switch (behavior_) {
      case Behavior::merged_with_previous:
        return first_matches || !second_matches;
      case Behavior::merged_with_next:
        return !first_matches || second_matches;
      case Behavior::contiguous:
        return first_matches != second_matches;
      default:
        return true;
    }
  }

  void split_piece(std::string_view piece, std::size_t offset, MarkedText& text, Pieces& pieces,
                   const std::stop_token& stop) const {
    char* const bytes = text.bytes.data() + offset;
    std::size_t done = 0;
    bool last_matches = false;
    const auto advance = [&](std::size_t end, bool matches) {
      if (cuts_between(last_matches, matches)) pieces.starts.set(offset + done);
      if (matches && behavior_ == Behavior::removed) std::fill(bytes + done, bytes + end, kRemovedByte);
      done = end;
      last_matches = matches;
    };
    for (auto match = regex_.next_match(piece, {}); match; match = regex_.next_match(piece, match)) {
      throw_if_stopped(stop);
      if (match->begin != done) advance(match->begin, inverted_);
      advance(match->end, !inverted_);
    }
    if (done != piece.size()) advance(piece.size(), inverted_);
  }

  Regex regex_;
  Behavior behavior_;
  bool inverted_;
};

}  // namespace

std::unique_ptr<PieceSplitter> make_pattern_splitter(const SplitStep& step) {
  return std::make_unique<PatternSplitter>(step);
}

}  // namespace lmprep
