#include <fmt/core.h>

#include "jobs/examine/decode_documents.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kTokensAtOnce = 32768;

/// A sentence, or part of a long one.
struct Piece {
  Extent extent;
  bool begins_line;
  bool ends_line;
};

struct Passage {
  std::vector<Piece> pieces;  ///< Next to each other in the `.bin`.
  Buffer<std::uint32_t> ids;
  std::string text;
};

class Speller {
 public:
  Speller(const StoredDataset& dataset, const DecodeOptions& options)
      : dataset_(dataset),
        as_numbers_(options.ids || dataset.alignments),
        as_pairs_(dataset.alignments && !options.ids),
        cursor_(dataset.reader, options.begin),
        sentences_left_(std::min(options.end, dataset.reader.sentences()) - options.begin) {
    // Where a dictionary has given "<unk>" a new id, only a word that it lacks is encoded as 3.
    while (!as_numbers_ && dataset.vocabulary->find(unknown_).value_or(kUnk) != kUnk)
      unknown_ = fmt::format("<{}>", unknown_);
  }

  bool claim(Passage& passage) {
    passage.pieces.clear();
    for (std::size_t load = 0; load < kTokensAtOnce && (rest_ || sentences_left_ > 0);) {
      if (!rest_) {
        cursor_.next();
        rest_ = {cursor_.extent(), true, true};
        --sentences_left_;
      }
      if (!passage.pieces.empty() &&
          rest_->extent.start != passage.pieces.back().extent.start + passage.pieces.back().extent.size)
        break;
      Piece& piece = passage.pieces.emplace_back(*rest_);
      rest_.reset();
      if (piece.extent.size > kTokensAtOnce) {
        rest_ = {{piece.extent.start + kTokensAtOnce,
                  static_cast<std::uint32_t>(piece.extent.size - kTokensAtOnce)},
                 false,
                 true};
        piece = {{piece.extent.start, kTokensAtOnce}, piece.begins_line, false};
      }
      load += piece.extent.size + 1;
    }
    return !passage.pieces.empty();
  }

  void spell(Passage& passage) const {
    const std::uint64_t first = passage.pieces.front().extent.start;
    const Extent last = passage.pieces.back().extent;
    dataset_.reader.read_ids(first, last.start + last.size - first, passage.ids);
    passage.text.clear();
    for (const Piece& piece : passage.pieces) {
      std::span<const std::uint32_t> ids =
          std::span(passage.ids).subspan(piece.extent.start - first, piece.extent.size);
      if (piece.ends_line && !as_numbers_ && !ids.empty() && ids.back() == kEos)
        ids = ids.first(ids.size() - 1);
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (i != 0 || !piece.begins_line) passage.text += as_pairs_ && i % 2 == 1 ? '-' : ' ';
        append(ids[i], piece.extent.start + i, passage.text);
      }
      if (piece.ends_line) passage.text += '\n';
    }
  }

 private:
  void append(std::uint32_t id, std::uint64_t position, std::string& text) const {
    if (id >= (as_numbers_ ? kImpossibleId : dataset_.vocabulary->size()))
      throw id_out_of_range_error(dataset_, position, id);
    if (as_numbers_) {
      text += std::to_string(id);
    } else {
      text += id == kUnk ? std::string_view(unknown_) : dataset_.vocabulary->word(id);
    }
  }

  const StoredDataset& dataset_;
  bool as_numbers_;
  bool as_pairs_;
  std::string unknown_ = "<unk>";
  SentenceCursor cursor_;
  std::uint64_t sentences_left_;
  std::optional<Piece> rest_;
};

}  // namespace

void decode(const DecodeOptions& options, const std::function<void(std::string_view)>& write,
            const Monitor& monitor) {
  run_job(options.resources, monitor, [&](Job& job) {
    DictionaryCache dictionaries;
    StoredDataset dataset(find_dataset(options.prefix), options.dictionary, dictionaries);
    const std::uint64_t count =
        dataset.has_documents() ? dataset.reader.documents() : dataset.reader.sentences();
    DecodeOptions range = options;
    range.end = std::min(range.end, count);
    if (range.begin > range.end) {
      throw Error(ErrorKind::usage,
                  fmt::format("the range begins after its end or after the {} {}", count,
                              dataset.has_documents() ? "document(s)" : "sentence(s)"),
                  dataset.prefix);
    }
    if (dataset.has_documents()) {
      if (!options.ids) return decode_documents(job, dataset, range.begin, range.end, write);
      range.begin = dataset.reader.read_document_bounds(range.begin, 0)[0];
      range.end = std::max(range.begin, dataset.reader.read_document_bounds(range.end, 0)[0]);
    }
    if (!options.ids && !dataset.alignments) {
      if (!dataset.vocabulary)
        throw Error(ErrorKind::not_found, "the dictionary is not there; pass --dict or --ids",
                    dataset.dictionary_path);
      dataset.check_dictionary_digest(job);
    }
    Speller speller(dataset, range);
    std::vector<Passage> passages(2 * job.workers().size());
    bool at_start = true;
    job.workers().run({
        .seats = passages.size(),
        .claim = [&](std::size_t seat) { return speller.claim(passages[seat]); },
        .work = [&](std::size_t seat) { speller.spell(passages[seat]); },
        .order =
            [&](std::size_t seat) {
              // A first word that begins with U+FEFF would be read back as a byte-order mark.
              if (std::exchange(at_start, false) && passages[seat].text.starts_with("\uFEFF")) write(" ");
              write(passages[seat].text);
            },
    });
  });
}

}  // namespace lmprep
