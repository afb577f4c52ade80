#include "rows/text/text_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rows/dataset_checks.hpp"
#include "rows/stored_dataset.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kTokensInTextBatch = 32 * kKiB;

/// The shards are compatible, so any that has a manifest speaks for all.
const DatasetInfo& best_described_shard(const DatasetView::Side& side) {
  const auto found =
      std::ranges::find_if(side.shards, [](const DatasetInfo& shard) { return shard.record() != nullptr; });
  return found != side.shards.end() ? *found : side.shards.front();
}

Error missing_tokenizer_error(const DatasetInfo& shard, std::string_view or_ids) {
  const Manifest::TokenizerRecord* record = shard.tokenizer();
  const bool is_named = record != nullptr && !record->path.empty();
  const std::string cause = is_named ? record->path + " is gone or has changed" : "is not known";
  return {ErrorKind::not_found, fmt::format("the tokenizer {}; pass --tokenizer-model{}", cause, or_ids),
          shard.prefix};
}

Subwords subwords_to_join(Job& job, const StoredDataset& shard, const std::string& chosen_model) {
  const std::optional<Subwords> found =
      find_subwords(job, *shard.vocabulary, shard.info().record(), shard.prefix, chosen_model);
  if (found) return *found;
  job.warn_once(
      {"the words are numbers; if they are a tokenizer's ids, pass --tokenizer-model", shard.prefix});
  return {};
}

/// Throws unless the dataset has its tokenizer or its dictionary.
void require_symbols(const StoredDataset& shard, const TextRequest& request) {
  const std::string_view or_ids = request.offers_ids ? " or --ids" : "";
  if (shard.has_documents()) {
    if (!shard.tokenizer) throw missing_tokenizer_error(shard.info(), or_ids);
    return;
  }
  if (!shard.vocabulary) {
    throw Error(ErrorKind::not_found, fmt::format("the dictionary is not there; pass --dict{}", or_ids),
                shard.dictionary_path);
  }
  shard.check_dictionary_digest();
}

Manifest::Frame frame_around_texts(const StoredDataset& shard) {
  const Manifest::TokenizerRecord* record = shard.info().tokenizer();
  if (record != nullptr && record->frame) return *record->frame;
  if (!shard.tokenizer || !shard.info().format().tokenizing->frames_texts) return {};
  return {shard.tokenizer->traits().frame_before, shard.tokenizer->traits().frame_after};
}

/// Rows are read with ids of four bytes.
Detokenizer::Ids wide_ids_of(IdRun ids) {
  return {reinterpret_cast<const std::uint32_t*>(ids.data), ids.size};
}

}  // namespace

Detokenizer::Ids without_frame(Detokenizer::Ids ids, const Manifest::Frame& frame) {
  const std::size_t added = frame.before.size() + frame.after.size();
  if (ids.size() < added) return ids;
  if (!std::ranges::equal(ids.first(frame.before.size()), frame.before)) return ids;
  if (!std::ranges::equal(ids.last(frame.after.size()), frame.after)) return ids;
  return ids.subspan(frame.before.size(), ids.size() - added);
}

struct TextReader::Slot {
  UnitPiece piece;
  TextBatch batch;
  std::optional<std::uint64_t> suspect_document;
};

TextReader::TextReader(Job& job, const DatasetView& view, const TextRequest& request)
    : job_(job), view_(view), readers_(job.workers(), [this, tags = request.tags] {
        return std::make_unique<RowReader>(set_, RowReader::Ids::to_be_shown, tags);
      }) {
  std::ranges::for_each(view.warnings, job.warner());
  for (const DatasetView::Side& side : view.sides) add_side(side, request);
  for (std::size_t shard = 0; shard < view.shard_count(); ++shard)
    set_.add_shard(0, view.sides_of_shard(shard));
}

TextReader::Side TextReader::open_side(const StoredDataset& shard, const TextRequest& request) const {
  if (request.as_ids) return {make_number_detokenizer(NumberStyle::spaced), true};
  if (shard.alignments) return {make_number_detokenizer(NumberStyle::paired), true};
  require_symbols(shard, request);
  Subwords subwords;
  if (request.joins_subwords && !shard.has_documents())
    subwords = subwords_to_join(job_, shard, request.dictionary.tokenizer_model);
  Side side{shard.has_documents() ? make_token_detokenizer(shard.tokenizer)
                                  : make_word_detokenizer(shard.vocabulary, subwords)};
  if (request.tries_round_trips) side.round_trip.emplace(shard, subwords);
  return side;
}

void TextReader::add_side(const DatasetView::Side& side, const TextRequest& request) {
  const DatasetInfo& info = best_described_shard(side);
  DictionaryChoice choice = request.dictionary;
  // Beside a dictionary, a tokenizer can only be meant for joining subwords.
  if (request.joins_subwords && !info.format().has_documents()) choice.tokenizer_model.clear();
  DictionaryCache cache;
  StoredDataset shard(DatasetFiles::reopen(info), choice, cache);
  if (!request.as_ids) shard.find_tokenizer(job_, cache);
  sides_.push_back(open_side(shard, request));
  warn_of_unknown_delimiter(job_, shard);

  const Detokenizer& detokenizer = *sides_.back().detokenizer;
  TrackForm track{.storage = info.shape.storage, .symbols = detokenizer.symbols()};
  if (request.marks_trained && info.has(Column::mask) && detokenizer.can_mark())
    track.columns = {Column::mask};
  set_.form.tracks.push_back(track);

  set_.form.delimiter = kEos;
  if (!shard.has_documents()) return;
  set_.form.delimiter = shard.reader.delimiter();
  set_.form.delimiter_leads = info.format().delimiter_leads();
  frame_ = frame_around_texts(shard);
  watches_delimiters_ = info.record() == nullptr && frame_.after.empty() && !request.as_ids;
}

bool TextReader::is_undivided() const {
  return !set_.form.delimiter && set_.shards.front().measure == RowShard::Measure::tokens;
}

void TextReader::read_slots(RowRange range, const SlotSteps& steps) {
  RowRangeFinder finder(set_, range, kTokensInTextBatch, job_.stop());
  for (std::size_t shard = 0; shard < set_.shards.size(); ++shard) {
    const ShardPieces found = finder.next_shard();
    check_index(shard);
    if (found.are_all_rows && !steps.has_enough) check_ids(shard);
    read_pieces(found.pieces, steps);
    if (steps.has_enough && steps.has_enough()) return;
    if (found.are_all_rows && steps.has_enough) check_ids(shard);
    if (finder.is_done()) return;
  }
  require_range_begins_within(range, finder.rows_seen(), view_.name);
}

void TextReader::check_index(std::size_t shard) {
  for (const DatasetView::Side& side : view_.sides) {
    const DatasetInfo& info = side.shards[shard];
    if (info.format().index != nullptr && info.shape.sentences == 0 && info.tokens != 0)
      throw Error(ErrorKind::data, "the index lists none of the .bin's tokens", info.prefix + ".idx");
    if (info.manifest_is_stale) {
      job_.warn(
          {"the files have other sizes than the manifest says: they are damaged, or another tool has "
           "rewritten them",
           info.prefix});
    }
    if (info.record() != nullptr) check_index_digest(job_, DatasetReader(DatasetFiles::reopen(info)));
  }
}

void TextReader::check_ids(std::size_t shard) {
  for (const DatasetView::Side& side : view_.sides) {
    const DatasetInfo& info = side.shards[shard];
    if (info.record() != nullptr) check_data_digest(job_, DatasetReader(DatasetFiles::reopen(info)));
  }
}

void TextReader::read_pieces(const std::vector<UnitPiece>& pieces, const SlotSteps& steps) {
  std::vector<Slot> slots(std::min(most_slots(), pieces.size()));
  if (slots.empty()) return;
  std::size_t claimed = 0;
  const auto claim = [&](std::size_t number) {
    if (claimed == pieces.size() || (steps.has_enough && steps.has_enough())) return false;
    slots[number].piece = pieces[claimed++];
    return true;
  };

  const auto work = [&](std::size_t number) {
    Slot& slot = slots[number];
    slot.batch.clear();
    slot.suspect_document.reset();
    readers_.local().read(slot.piece, [&](const Row& row) {
      if (!slot.suspect_document && goes_on_after_delimiter(row))
        slot.suspect_document = slot.piece.unit.begin + slot.batch.rows();
      append_row(row, slot.batch);
    });
    steps.in_parallel(slot.batch, number);
  };

  const auto order = [&](std::size_t number) {
    const Slot& slot = slots[number];
    if (slot.suspect_document && watches_delimiters_) {
      watches_delimiters_ = false;
      job_.warn({fmt::format("document {} goes on after a delimiter; the document index may be damaged",
                             *slot.suspect_document),
                 set_.shards[slot.piece.unit.shard].prefixes.front() + ".idx"});
    }
    steps.in_order(slot.batch, number);
  };
  job_.workers().run({.slots = slots.size(), .claim = claim, .work = work, .order = order});
}

bool TextReader::goes_on_after_delimiter(const Row& row) const {
  std::size_t end = 0;
  for (std::size_t i = 0; i + 1 < row.sentences.size(); ++i) {
    end += row.sentences[i];
    if (row.sentences[i] != 0 && row.tracks[0].ids[end - 1] == set_.form.delimiter) return true;
  }
  return false;
}

void TextReader::append_row(const Row& row, TextBatch& batch) const {
  std::size_t start = 0;
  for (std::size_t i = 0; i < row.sentences.size(); ++i) {
    const bool ends_row = i + 1 == row.sentences.size();
    append_text(0, row.tracks[0].part(start, row.sentences[i]), ends_row, batch);
    start += row.sentences[i];
  }
  for (std::size_t side = 1; side < sides_.size(); ++side) append_text(side, row.tracks[side], true, batch);
  if (const RowTag* tag = row.tracks[0].tag) batch.add_tag(*tag);
  batch.end_row();
}

void TextReader::append_text(std::size_t side, const Row::Track& tokens, bool ends_row,
                             TextBatch& batch) const {
  const Detokenizer& detokenizer = *sides_[side].detokenizer;
  if (const char* mask = tokens.columns[Column::mask]) {
    const Detokenizer::Mask values(reinterpret_cast<const std::uint8_t*>(mask), tokens.ids.size);
    detokenizer.append_marked(wide_ids_of(tokens.ids), values, batch);
  } else if (sides_[side].keeps_all_ids) {
    detokenizer.append(wide_ids_of(tokens.ids), batch.bytes());
  } else {
    const IdRun ids = ends_row ? without_delimiter(tokens.ids, set_.form) : tokens.ids;
    detokenizer.append(without_frame(wide_ids_of(ids), frame_), batch.bytes());
  }
  batch.end_text();
}

}  // namespace lmprep
