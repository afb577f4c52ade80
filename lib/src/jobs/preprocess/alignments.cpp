#include "jobs/preprocess/alignments.hpp"

#include <fmt/core.h>

#include "base/stop.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {
namespace {

[[noreturn]] void fail_at(const TextPass& alignments, std::uint64_t sentence, std::string cause) {
  const Message place = alignments.lines().at_sentence(sentence, std::move(cause));
  throw Error(ErrorKind::data, place.text, place.path, place.line);
}

[[noreturn]] void fail_position(const TextPass& alignments, std::uint64_t sentence, std::uint32_t position,
                                const TextPass& side, std::size_t tokens) {
  fail_at(
      alignments, sentence,
      fmt::format("position {} is out of range: the sentence in {} has {}, counted from 0; align the same "
                  "tokenized text, with the source first",
                  position, side.plan().input().name, counted(tokens - 1, "word")));
}

void check_alignment_lines(const TextPass& alignments, const TextPass& text) {
  const std::uint64_t have = alignments.stats().lines;
  const std::uint64_t need = text.stats().lines;
  if (have == need) return;
  fail_at(alignments, std::min(have, need),
          fmt::format("{} of alignments for the {} of {}; each sentence needs one", counted(have, "line"),
                      format_count(need), text.plan().input().name));
}

}  // namespace

void check_alignments(Job& job, const TextPass& alignments, const TextPass& source, const TextPass* target) {
  const std::array sides = {&source, target};
  const DatasetReader positions = alignments.read_back();
  std::vector<DatasetReader> readers;
  for (const TextPass* side : sides) {
    if (side == nullptr) continue;
    check_alignment_lines(alignments, *side);
    readers.push_back(side->read_back());
  }
  check_file_by_file(source.lines(), alignments.lines());
  SentenceCursor line(positions);
  std::vector<SentenceCursor> sentences(readers.begin(), readers.end());
  for (std::uint64_t sentence = 0; sentence < positions.sentences(); ++sentence) {
    throw_if_stopped(job.stop());
    line.next();
    const std::span<const std::uint32_t> pairs = line.ids();
    for (std::size_t side = 0; side < sentences.size(); ++side) {
      const std::uint32_t tokens = sentences[side].next();
      for (std::size_t i = side; i < pairs.size(); i += 2) {
        if (pairs[i] + 1 >= tokens) fail_position(alignments, sentence, pairs[i], *sides[side], tokens);
      }
    }
  }
}

void write_aligned_words(Job& job, const TextPass& alignments, AlignedSide source, AlignedSide target,
                         OutputFile& file) {
  check_equal_totals(source.text.lines(), target.text.lines(), false);
  check_alignment_lines(alignments, source.text);
  const std::array readers = {alignments.read_back(), source.text.read_back(), target.text.read_back()};
  std::vector<SentenceCursor> cursors(readers.begin(), readers.end());
  std::string lines;
  for (std::uint64_t sentence = 0; sentence < readers[0].sentences(); ++sentence) {
    throw_if_stopped(job.stop());
    for (SentenceCursor& cursor : cursors) cursor.next();
    const auto id_at = [&](std::uint32_t position, SentenceCursor& side, const TextPass& text) {
      const std::span<const TokenId> ids = side.ids();
      if (position >= ids.size()) fail_position(alignments, sentence, position, text, ids.size());
      return ids[position];
    };
    const std::span<const std::uint32_t> pairs = cursors[0].ids();
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      const TokenId from = id_at(pairs[i], cursors[1], source.text);
      const TokenId to = id_at(pairs[i + 1], cursors[2], target.text);
      if (from == kUnk || to == kUnk) continue;
      if (from == kPad || from == kEos || to == kPad || to == kEos) {
        fail_at(alignments, sentence,
                fmt::format("{}-{} aligns <pad> or </s>, which fairseq refuses too", pairs[i], pairs[i + 1]));
      }
      lines.append(source.vocabulary.word(from)).append(" ").append(target.vocabulary.word(to)).append("\n");
      if (lines.size() < kMiB) continue;
      file.append(lines);
      lines.clear();
    }
  }
  file.append(lines);
  file.close();
}

}  // namespace lmprep
