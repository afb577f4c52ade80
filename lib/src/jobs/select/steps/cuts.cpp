#include "jobs/select/steps/cuts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/utf8.hpp"

namespace lmprep {
namespace {

bool holds_at(IdRun ids, std::size_t at, std::span<const std::uint32_t> wanted) {
  return ids.part(at, wanted.size()).visit([&](auto own) { return std::ranges::equal(own, wanted); });
}

/// Moves a piece's first sentence on to the one that its first token lies in.
void find_first_sentence(const Row& row, RowPiece& piece) {
  while (piece.sentence_begin + row.sentences[piece.first_sentence] <= piece.begin)
    piece.sentence_begin += row.sentences[piece.first_sentence++];
}

/// The beginning of a piece, up to the token `end`.
RowPiece ended_at(const Row& row, RowPiece piece, std::size_t end) {
  piece.end = static_cast<std::uint32_t>(end);
  piece.sentences = 0;
  for (std::size_t at = piece.sentence_begin; at < end; ++piece.sentences)
    at += row.sentences[piece.first_sentence + piece.sentences];
  return piece;
}

/// The last end of a sentence that lies within the piece and not after `most`, or else its beginning.
std::size_t last_sentence_end(const Row& row, const RowPiece& piece, std::size_t most) {
  std::size_t end = piece.sentence_begin;
  for (const std::uint32_t size : row.sentences.subspan(piece.first_sentence)) {
    if (end + size > most) break;
    end += size;
  }
  return std::max<std::size_t>(end, piece.begin);
}

}  // namespace

DocumentCutter::DocumentCutter(Job& job, const SelectPlan& plan) : plan_(plan) {
  const Detokenizer* detokenizer = plan.inputs.tracks[0].detokenizer.get();
  if (detokenizer == nullptr) return;
  for (const std::string& text : detokenizer->spellings(job.workers().loop())) {
    Edges& edges = edges_.emplace_back();
    if (text.empty()) continue;
    if (is_continuation(text.front())) edges.before = Gap::in_character;
    if (text.front() == ' ') edges.before = Gap::space;
    // A lone space belongs to the word that follows it.
    if (text.front() != ' ' && text.back() == ' ') edges.after = Gap::space;
    // A token may join a line end to the next line's indent.
    const std::size_t last = text.find_last_not_of(" \t");
    if (last != std::string::npos && text[last] == '\n') edges.after = Gap::line_end;
  }
}

RowPiece DocumentCutter::whole(const Row& row, std::uint32_t number) const {
  const IdRun ids = row.tracks[0].ids;
  const IdRun body = without_delimiter(ids, plan_.form());
  std::size_t head = body.data == ids.data ? 0 : 1;
  std::size_t tail = ids.size - body.size - head;
  const std::optional<Manifest::Frame>& frame = plan_.inputs.tokenizer_record.frame;
  if (frame && frame->before.size() + frame->after.size() <= body.size) {
    if (holds_at(body, 0, frame->before)) head += frame->before.size();
    if (holds_at(body, body.size - frame->after.size(), frame->after)) tail += frame->after.size();
  }
  RowPiece piece{.row = number,
                 .begin = static_cast<std::uint32_t>(head),
                 .end = static_cast<std::uint32_t>(ids.size - tail),
                 .head = static_cast<std::uint16_t>(head),
                 .tail = static_cast<std::uint16_t>(tail)};
  if (piece.begin == piece.end) return piece;
  find_first_sentence(row, piece);
  return ended_at(row, piece, piece.end);
}

void DocumentCutter::split(const Row& row, std::uint32_t number, std::uint64_t most_tokens,
                           std::vector<RowPiece>& pieces) const {
  RowPiece rest = whole(row, number);
  const std::size_t added = rest.head + rest.tail;
  require(most_tokens > added,
          fmt::format("--split-long must be more than the {} special tokens that each piece gets", added));
  const std::size_t room = most_tokens - added;
  while (rest.end - rest.begin > room) {
    pieces.push_back(ended_at(row, rest, choose_end(row, rest, room)));
    rest.begin = pieces.back().end;
    find_first_sentence(row, rest);
  }
  pieces.push_back(ended_at(row, rest, rest.end));
}

std::optional<RowPiece> DocumentCutter::shorten(const Row& row, RowPiece piece,
                                                std::uint64_t most_tokens) const {
  const std::size_t added = piece.head + piece.tail;
  if (most_tokens <= added) return std::nullopt;
  const std::size_t most = piece.begin + (most_tokens - added);
  const std::size_t end = last_gap(row.tracks[0].ids, piece.begin, most, Gap::in_word);
  if (end == piece.begin) return std::nullopt;
  return ended_at(row, piece, end);
}

DocumentCutter::Gap DocumentCutter::gap_before(IdRun ids, std::size_t token) const {
  if (edges_.empty()) return Gap::in_word;
  const Gap before = edges_[ids[token]].before;
  return before == Gap::in_character ? before : std::max(before, edges_[ids[token - 1]].after);
}

std::size_t DocumentCutter::last_gap(IdRun ids, std::size_t after, std::size_t most, Gap least) const {
  while (most > after && gap_before(ids, most) < least) --most;
  return most;
}

// A line end in the first half of the room leaves a short piece, perhaps of a blank line alone. That is worth
// it only if the next line then stays whole.
std::size_t DocumentCutter::choose_end(const Row& row, const RowPiece& rest, std::size_t room) const {
  const IdRun ids = row.tracks[0].ids;
  const auto last_line_end = [&](std::size_t most) {
    if (most >= rest.end) return std::size_t{rest.end};
    return last_gap(ids, last_sentence_end(row, rest, most), most, Gap::line_end);
  };
  const std::size_t half = rest.begin + room / 2;
  const std::size_t most = rest.begin + room;
  const std::size_t line_end = last_line_end(most);
  if (line_end > half) return line_end;
  if (line_end > rest.begin && last_line_end(line_end + room) > line_end) return line_end;
  if (const std::size_t space = last_gap(ids, half, most, Gap::space); space > half) return space;
  const std::size_t character_end = last_gap(ids, rest.begin, most, Gap::in_word);
  return character_end > rest.begin ? character_end : most;
}

}  // namespace lmprep
