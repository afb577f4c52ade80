#include "jobs/learn/piece_counter.hpp"

#include "base/hash.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {

PieceCounter::PieceCounter(const ModelKind& kind, RecordReader reader, const EncoderOptions& options,
                           PieceCounts& counts)
    : reader_(std::move(reader)),
      cutter_(kind.make_cutter(options)),
      kernel_(options.kernel),
      counts_(counts),
      supply_(counts.table.new_supply()),
      cache_(counts.table, options.kernel, options.cache_bytes, nullptr) {
  for (const char byte : std::string(kind.traits().separators) + kMarkByte + kRemovedByte)
    is_skipped_[static_cast<unsigned char>(byte)] = 1;
}

void PieceCounter::encode(TextChunk& chunk, EncodedChunk& out) {
  reader_.read(chunk, batch_);
  out.lines = batch_.lines;
  counts_.documents += batch_.records.size();
  counts_.document_bytes += batch_.texts.bytes.size() - batch_.texts.marks.size();
  if (batch_.texts.marks.empty()) return;
  const PieceStarts& starts = cut_texts();
  count_pieces(batch_.texts.bytes.data(), starts);
}

const PieceStarts& PieceCounter::cut_texts() {
  try {
    return cutter_->cut(batch_.texts);
  } catch (const Error& error) {
    throw batch_.at_record(error);
  }
}

void PieceCounter::count_pieces(const char* text, const PieceStarts& starts) {
  constexpr std::size_t kWordsInBatch = kBatchBytes / 64;
  const std::span<const std::uint64_t> words = starts.words();
  bounds_[0] = 0;  // which makes an empty piece before the first
  for (std::size_t word = 0; word < words.size(); word += kWordsInBatch) {
    const auto batch = words.subspan(word, std::min(kWordsInBatch, words.size() - word));
    const std::uint32_t* end =
        list_starts(kernel_, batch, static_cast<std::uint32_t>(64 * word), &bounds_[1]);
    const auto pieces = static_cast<std::size_t>(end - &bounds_[1]);
    count_batch(text, pieces);
    bounds_[0] = bounds_[pieces];
  }
}

void PieceCounter::count_batch(const char* text, std::size_t pieces) {
  const auto is_skipped = [&](std::uint32_t at) { return is_skipped_[static_cast<unsigned char>(text[at])]; };
  std::uint32_t* edge = edges_.data();
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const std::uint32_t end = bounds_[piece + 1];
    std::uint32_t begin = bounds_[piece] + is_skipped(bounds_[piece]);  // the usual one without a branch
    while (is_skipped(begin) != 0 && begin < end) ++begin;
    edge[0] = begin;
    edge[1] = end;
    edge += begin < end ? 2 : 0;
  }
  std::span<const std::uint32_t> edges(edges_.data(), edge);
  // Only the first can have begun before this batch, and so be longer than the cache allows.
  if (!edges.empty() && edges[1] - edges[0] > kLongestWord) {
    const std::string_view piece(text + edges[0], edges[1] - edges[0]);
    ++counts_.table.count(counts_.table.add(piece, hash_word(piece), supply_));
    edges = edges.subspan(2);
  }
  cache_.look_up(text, edges, unused_ids_.data());
}

}  // namespace lmprep
