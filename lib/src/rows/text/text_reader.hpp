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
};

/// What a job does with the text. Anything that takes time, such as formatting, searching or judging a row,
/// belongs in the first step, which leaves what it found in `result`.
struct TextSteps {
  std::function<void(const TextBatch& batch, std::string& result)> in_parallel = {};  ///< May be empty.
  std::function<void(const TextBatch& batch, std::string_view result)> in_order = {};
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

  /// Before it reads a shard, it checks the digest of its index, and that of its ids if it is to read them
  /// all. So a look at a large file stays quick. Throws if the range begins after the last row.
  void read(RowRange range, const TextSteps& steps);

 private:
  struct Side {
    std::unique_ptr<Detokenizer> detokenizer;
    bool keeps_all_ids = false;
  };
  struct Slot;

  void add_side(const DatasetView::Side& side, const TextRequest& request);
  void check_digests(std::size_t shard, bool reads_all);
  void read_pieces(const std::vector<UnitPiece>& pieces, const TextSteps& steps);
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
