// The one parallel pass that gives a dataset's rows as text.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/view.hpp"
#include "lmprep/examine.hpp"
#include "rows/row_range.hpp"
#include "rows/row_reader.hpp"
#include "rows/text/detokenizer.hpp"
#include "rows/text/round_trip.hpp"
#include "run/job.hpp"

namespace lmprep {

/// Without what was put around a text when it was encoded, if that is there.
Detokenizer::Ids without_frame(Detokenizer::Ids ids, const Manifest::Frame& frame);

struct TextRequest {
  DictionaryChoice dictionary = {};
  /// The stored ids in decimal, all of them, in place of their text.
  bool as_ids = false;
  bool joins_subwords = false;
  /// Where there is a loss mask, the texts tell what is trained on. They then keep their BOS and EOS, since
  /// whether those are trained on is what one looks for.
  bool marks_trained = false;
  /// Whether batches have each row's origin and metadata.
  RowReader::Tags tags = RowReader::Tags::unread;
  /// Whether the job will ask for round_trip().
  bool tries_round_trips = false;
  /// Whether the job has --ids, which an error can then suggest.
  bool offers_ids = true;
};

/// What a job does with the text. Anything that takes time, such as formatting, searching or judging a row,
/// belongs in the first step, which leaves what it found in `result`. That still holds an earlier batch's.
template <class Result>
struct TextSteps {
  std::function<void(const TextBatch& batch, Result& result)> in_parallel = {};  ///< May be empty.
  std::function<void(const TextBatch& batch, Result& result)> in_order = {};
  /// For a job that may end early. It is asked on any thread.
  std::function<bool()> has_enough = {};
};

/// A text lacks what was put around it when it was encoded: `</s>`, or the delimiter, the BOS and the EOS.
/// Each worker holds a few rows at a time, or one that is long.
class TextReader {
 public:
  /// Throws unless the ids can be turned into text. The view must outlive it.
  TextReader(Job& job, const DatasetView& view, const TextRequest& request);

  /// Whether each shard is one row, however large, since nothing says where its documents end.
  bool is_undivided() const;
  bool marks_trained() const { return !set_.form.tracks.front().columns.empty(); }

  std::size_t sides() const { return sides_.size(); }
  /// Nothing if the side's text is numbers.
  const std::optional<RoundTrip>& round_trip(std::size_t side) const { return sides_[side].round_trip; }

  /// It checks the digest of each shard's index, and that of its ids if it reads them all. So a look at a
  /// large file stays quick. The checks come before the shard, but a job that may end early has the ids
  /// checked after it. Throws if the range begins after the last row.
  template <class Result>
  void read(RowRange range, const TextSteps<Result>& steps) {
    std::vector<Result> results(most_slots());
    const auto in_parallel = [&](const TextBatch& batch, std::size_t slot) {
      if (steps.in_parallel) steps.in_parallel(batch, results[slot]);
    };
    const auto in_order = [&](const TextBatch& batch, std::size_t slot) {
      steps.in_order(batch, results[slot]);
    };
    read_slots(range, {in_parallel, in_order, steps.has_enough});
  }

 private:
  struct Side {
    std::unique_ptr<Detokenizer> detokenizer;
    bool keeps_all_ids = false;
    std::optional<RoundTrip> round_trip = {};
  };
  struct Slot;
  /// In place of a result, they get the number of the slot that holds it.
  using SlotSteps = TextSteps<const std::size_t>;

  Side open_side(const StoredDataset& shard, const TextRequest& request) const;
  void add_side(const DatasetView::Side& side, const TextRequest& request);
  std::size_t most_slots() const { return 2 * job_.workers().size(); }
  void read_slots(RowRange range, const SlotSteps& steps);
  void check_index(std::size_t shard);
  void check_ids(std::size_t shard);
  void read_pieces(const std::vector<UnitPiece>& pieces, const SlotSteps& steps);
  void append_row(const Row& row, TextBatch& batch) const;
  void append_text(std::size_t side, const Row::Track& tokens, bool ends_row, TextBatch& batch) const;
  bool goes_on_after_delimiter(const Row& row) const;

  Job& job_;
  const DatasetView& view_;
  RowSet set_;
  std::vector<Side> sides_;
  Manifest::Frame frame_;
  /// A document index that has no digest may be damaged and still ascend. That shows only where a delimiter
  /// ends an inner sequence.
  bool watches_delimiters_ = false;
  PerWorker<RowReader> readers_;
};

}  // namespace lmprep
