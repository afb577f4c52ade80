#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "dataset/compatibility/check.hpp"
#include "dataset/names.hpp"
#include "dataset/view.hpp"
#include "io/path.hpp"
#include "jobs/examine/decode_documents.hpp"
#include "jobs/examine/decode_sentences.hpp"
#include "store/dataset_checks.hpp"

namespace lmprep {
namespace {

/// The rows [begin, end): documents where a dataset has them, and else sentences.
struct RowRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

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
  shard.find_tokenizer(job, dictionaries);
  if (shard.has_documents() && !shard.tokenizer) {
    const Manifest::TokenizerRecord* record = shard.info().tokenizer();
    const bool named = record != nullptr && !record->path.empty();
    const std::string cause = named ? record->path + " is gone or has changed" : "is not known";
    throw Error(ErrorKind::not_found, fmt::format("the tokenizer {}; pass --tokenizer-model or --ids", cause),
                shard.prefix);
  }
  if (!shard.has_documents() && !shard.vocabulary)
    throw Error(ErrorKind::not_found, "the dictionary is not there; pass --dict or --ids",
                shard.dictionary_path);
  shard.check_dictionary_digest();
}

/// The data's digest is checked only if all of it is to be printed, so that a look at a large file stays
/// quick.
void check_before_printing(Job& job, const DatasetReader& reader, bool prints_all) {
  if (reader.index() && reader.sentences() == 0 && reader.tokens() != 0)
    throw Error(ErrorKind::data, "the index lists none of the .bin's tokens", reader.index_path());
  if (reader.info().manifest_is_stale) {
    return job.warn(
        {"the files have other sizes than the manifest says: they are damaged, or another tool has "
         "rewritten them",
         reader.info().prefix});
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

/// Opens the shards of one dataset in turn, and makes each ready for printing.
class ShardOpener {
 public:
  ShardOpener(Job& job, const DecodeOptions& options)
      : job_(job),
        options_(options),
        compatibility_(Use::read_as_one, job.warner()),
        counter_({options.begin, options.end}) {}

  /// Gives the rows that are to be printed.
  RowRange open(const std::string& prefix) {
    DictionaryChoice choice = options_.dictionary;
    // Beside a dictionary, a tokenizer can only be meant for joining subwords.
    if (options_.remove_bpe && !DatasetReader(prefix).info().family().has_documents())
      choice.tokenizer_model.clear();
    StoredDataset& shard = shard_.emplace(prefix, choice, dictionaries_);
    compatibility_.add(shard.info());
    const RowCounter::Share share = counter_.take(job_, shard.reader);
    if (!options_.ids) find_words(job_, shard, dictionaries_);
    warn_of_unknown_delimiter(job_, shard);
    check_before_printing(job_, shard.reader, share.is_all);
    if (options_.remove_bpe && shard.vocabulary && !joiner_)
      joiner_.emplace(job_, shard, options_.dictionary.tokenizer_model);
    return share.rows;
  }

  const StoredDataset& shard() const { return *shard_; }
  PrintedSide side() const { return {*shard_, joiner_ ? &*joiner_ : nullptr}; }
  bool is_past_range() const { return counter_.is_past_range(); }

  /// After the last shard.
  void require_range_was_reached() const {
    if (options_.begin <= counter_.seen()) return;
    throw Error(ErrorKind::usage,
                fmt::format("the range begins after the {} sentence(s) or document(s)", counter_.seen()),
                options_.prefix);
  }

 private:
  Job& job_;
  const DecodeOptions& options_;
  DictionaryCache dictionaries_;
  CompatibilityCheck compatibility_;
  RowCounter counter_;
  std::optional<StoredDataset> shard_;
  std::optional<SubwordJoiner> joiner_;
};

void decode_dataset(Job& job, const DecodeOptions& options, const DatasetView& view,
                    const DocumentPrinter::Write& write) {
  ShardOpener shards(job, options);
  DocumentPrinter documents(job, options, write);
  for (const DatasetInfo& shard : view.shards()) {
    if (shards.is_past_range()) break;
    const RowRange rows = shards.open(shard.prefix);
    if (shards.shard().has_documents() && !options.ids) {
      documents.print(shards.shard(), rows.begin, rows.end);
    } else {
      const RowRange sentences = sentences_of(shards.shard().reader, rows);
      print_sentences(job, {{shards.side()}, sentences.begin, sentences.end}, options, write);
    }
  }
  documents.finish();
  shards.require_range_was_reached();
}

void decode_pair(Job& job, const DecodeOptions& options, const DatasetView& view,
                 const DocumentPrinter::Write& write) {
  ShardOpener source(job, options);
  ShardOpener target(job, options);
  for (std::size_t shard = 0; shard < view.shard_count() && !source.is_past_range(); ++shard) {
    const RowRange rows = source.open(view.sides[0].shards[shard].prefix);
    target.open(view.sides[1].shards[shard].prefix);
    const std::uint64_t sources = source.shard().reader.sentences();
    const std::uint64_t targets = target.shard().reader.sentences();
    if (sources != targets) {
      throw Error(
          ErrorKind::data,
          fmt::format("the source has {} sentence(s) and the target {}, so they are no pair; name one side",
                      sources, targets),
          options.prefix);
    }
    print_sentences(job, {{source.side(), target.side()}, rows.begin, rows.end}, options, write);
  }
  source.require_range_was_reached();
}

}  // namespace

void decode(const DecodeOptions& options, const std::function<void(std::string_view)>& write,
            const Monitor& monitor) {
  if (options.begin > options.end)
    throw Error(ErrorKind::usage, "the range begins after its end", options.prefix);
  require(!options.ids || !options.remove_bpe, "--remove-bpe joins words, so it does not go with --ids");
  run_job(options.resources, monitor, [&](Job& job) {
    const DatasetView view = open_dataset(options.prefix);
    if (view.sides.size() > 1) return decode_pair(job, options, view, write);
    decode_dataset(job, options, view, write);
  });
}

}  // namespace lmprep
