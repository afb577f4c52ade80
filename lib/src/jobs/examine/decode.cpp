#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dataset/belonging.hpp"
#include "jobs/examine/decode_documents.hpp"
#include "store/dataset_checks.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kTokensAtOnce = 32768;

/// The rows [begin, end): documents where a dataset has them, and else sentences.
struct RowRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// A sentence, or part of a long one.
struct Piece {
  Extent extent;
  bool begins_line;
  bool ends_line;
};

struct Passage {
  std::vector<Piece> pieces;  ///< Next to each other in the `.bin`.
  Buffer<std::uint32_t> ids;
  std::vector<std::uint8_t> mask;  ///< Empty unless the trained words are marked.
  std::string text;
};

class Speller {
 public:
  Speller(const StoredDataset& dataset, RowRange sentences, const DecodeOptions& options)
      : dataset_(dataset),
        options_(options),
        as_numbers_(options.ids || dataset.alignments),
        as_pairs_(dataset.alignments && !options.ids),
        cursor_(dataset.reader, sentences.begin),
        sentences_left_(sentences.end - sentences.begin) {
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
    dataset_.reader.read_ids(first, last.end() - first, passage.ids);
    if (marks_trained_tokens(options_, dataset_)) {
      passage.mask.resize(passage.ids.size());
      dataset_.reader.read_column(Column::mask, first, passage.mask);
    }
    passage.text.clear();
    for (const Piece& piece : passage.pieces) {
      std::span<const std::uint32_t> ids =
          std::span(passage.ids).subspan(piece.extent.start - first, piece.extent.size);
      if (piece.ends_line && !as_numbers_ && passage.mask.empty() && !ids.empty() && ids.back() == kEos)
        ids = ids.first(ids.size() - 1);
      const auto is_trained = [&](std::size_t i) {
        return !passage.mask.empty() && i < ids.size() && passage.mask[piece.extent.start - first + i] != 0;
      };
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (i != 0 || !piece.begins_line) passage.text += as_pairs_ && i % 2 == 1 ? '-' : ' ';
        if (is_trained(i) && (i == 0 || !is_trained(i - 1))) passage.text += options_.trained_begin;
        append(ids[i], piece.extent.start + i, passage.text);
        if (is_trained(i) && !is_trained(i + 1)) passage.text += options_.trained_end;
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
  const DecodeOptions& options_;
  bool as_numbers_;
  bool as_pairs_;
  std::string unknown_ = "<unk>";
  SentenceCursor cursor_;
  std::uint64_t sentences_left_;
  std::optional<Piece> rest_;
};

void print_sentences(Job& job, const StoredDataset& dataset, RowRange sentences, const DecodeOptions& options,
                     const DocumentPrinter::Write& write) {
  Speller speller(dataset, sentences, options);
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
}

RowRange sentences_of(const DatasetReader& reader, RowRange rows) {
  if (!reader.lists_documents()) return rows;
  const std::uint64_t begin = reader.read_document_bounds(rows.begin, 0)[0];
  const std::uint64_t end = reader.read_document_bounds(rows.end, 0)[0];
  check_document_bound(reader.shape(), rows.end, end, begin, reader.index_path());
  return {begin, end};
}

/// Throws unless the ids can be turned into text.
void find_words(Job& job, StoredDataset& shard, DictionaryCache& dictionaries) {
  if (shard.alignments) return;
  shard.find_tokenizer(dictionaries);
  if (shard.has_documents() && !shard.tokenizer) {
    const Manifest::TokenizerRecord* record = shard.facts().tokenizer();
    const bool named = record != nullptr && !record->path.empty();
    const std::string cause = named ? record->path + " is gone or has changed" : "is not known";
    throw Error(ErrorKind::not_found, fmt::format("the tokenizer {}; pass --tokenizer-model or --ids", cause),
                shard.prefix);
  }
  if (!shard.has_documents() && !shard.vocabulary)
    throw Error(ErrorKind::not_found, "the dictionary is not there; pass --dict or --ids",
                shard.dictionary_path);
  shard.check_dictionary_digest(job);
}

/// The data's digest is checked only if all of it is to be printed, so that a look at a large file stays
/// quick.
void check_before_printing(Job& job, const DatasetReader& reader, bool prints_all) {
  if (reader.index() && reader.sentences() == 0 && reader.tokens() != 0)
    throw Error(ErrorKind::data, "the index lists none of the .bin's tokens", reader.index_path());
  if (reader.facts().manifest_is_stale) {
    return job.warn(
        {"the files have other sizes than the manifest says: they are damaged, or another tool has "
         "rewritten them",
         reader.facts().prefix});
  }
  check_index_digest(job, reader);
  if (prints_all) check_data_digest(job, reader);
}

/// Shares out a range among a dataset's shards, which it is given in turn.
class RowCounter {
 public:
  explicit RowCounter(RowRange wanted) : wanted_(wanted) {}

  struct Share {
    RowRange rows;  ///< By the shard's own numbers.
    bool is_all = false;
  };

  Share take(Job& job, const DatasetReader& reader) {
    if (seen_ != 0 && reader.begins_within_document()) --seen_;  // its first row is the last one's rest
    const std::uint64_t begin = wanted_.begin - std::min(wanted_.begin, seen_);
    const std::uint64_t end = wanted_.end - seen_;
    const std::uint64_t enough = std::min(end, UINT64_MAX - 1) + 1;
    const std::uint64_t rows =
        reader.lists_documents() ? reader.documents() : count_sentences(job, reader, enough);
    seen_ += rows;
    return {{std::min(begin, rows), std::min(end, rows)}, begin == 0 && end >= rows};
  }

  bool is_past_range() const { return seen_ > wanted_.end; }
  std::uint64_t seen() const { return seen_; }

 private:
  RowRange wanted_;
  std::uint64_t seen_ = 0;
};

}  // namespace

void decode(const DecodeOptions& options, const std::function<void(std::string_view)>& write,
            const Monitor& monitor) {
  if (options.begin > options.end)
    throw Error(ErrorKind::usage, "the range begins after its end", options.prefix);
  run_job(options.resources, monitor, [&](Job& job) {
    DictionaryCache dictionaries;
    Company company(Bond::read_as_one, job.warner());
    RowCounter counter({options.begin, options.end});
    DocumentPrinter documents(job, options, write);
    for (const std::string& prefix : find_one_dataset(options.prefix)) {
      if (counter.is_past_range()) break;
      StoredDataset shard(prefix, options.dictionary, dictionaries);
      company.add(shard.facts());
      const RowCounter::Share share = counter.take(job, shard.reader);
      if (!options.ids) find_words(job, shard, dictionaries);
      warn_of_unknown_delimiter(job, shard);
      check_before_printing(job, shard.reader, share.is_all);
      if (shard.has_documents() && !options.ids) {
        documents.print(shard, share.rows.begin, share.rows.end);
      } else {
        print_sentences(job, shard, sentences_of(shard.reader, share.rows), options, write);
      }
    }
    documents.finish();
    if (options.begin <= counter.seen()) return;
    throw Error(ErrorKind::usage,
                fmt::format("the range begins after the {} sentence(s) or document(s)", counter.seen()),
                options.prefix);
  });
}

}  // namespace lmprep
