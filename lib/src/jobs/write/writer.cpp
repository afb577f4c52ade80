#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/require.hpp"
#include "base/stop.hpp"
#include "dataset/names.hpp"
#include "dataset/recorded_tokenizer.hpp"
#include "dataset/writer.hpp"
#include "io/path.hpp"
#include "lmprep/wording.hpp"
#include "lmprep/writer.hpp"
#include "output/output_set.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kIdsPerWrite = 256 * kKiB;
constexpr std::size_t kSizesPerWrite = 64 * kKiB;

std::string checked_stem(const std::string& prefix) {
  std::string stem = file_name_of(prefix);
  if (!is_stem(stem))
    throw Error(ErrorKind::usage, "a dataset is named by its prefix, such as data-bin/train", prefix);
  return stem;
}

std::optional<Dictionary> dictionary_for(const WriterOptions& options) {
  if (format_of(options.layout).has_documents()) {
    if (options.dictionary)
      throw Error(ErrorKind::usage, "Megatron's format has no dictionary; set vocab_size");
    return std::nullopt;
  }
  if (options.tokenizer)
    throw Error(ErrorKind::usage, "fairseq's formats have a dictionary; a tokenizer needs --layout megatron");
  const auto name = dictionary_name_for(file_name_of(options.prefix));
  if (!name && options.dictionary)
    throw Error(ErrorKind::usage, "this name is for alignments, which have no dictionary", options.prefix);
  if (!name || options.dictionary) return options.dictionary;
  const std::string path = sibling_of(options.prefix, *name);
  return os::exists(path) ? std::optional(Dictionary::load(path)) : std::nullopt;
}

/// One more than the largest id allowed.
std::uint64_t id_bound(const WriterOptions& options, const std::optional<Dictionary>& dictionary) {
  if (dictionary && options.vocab_size != 0 && options.vocab_size != dictionary->size()) {
    throw Error(ErrorKind::usage,
                fmt::format("vocab_size is {}, but the dataset's dictionary has {} symbols",
                            options.vocab_size, dictionary->size()),
                options.prefix);
  }
  const std::uint64_t most = format_of(options.layout).most_symbols();
  if (options.vocab_size > most)
    throw Error(ErrorKind::usage, fmt::format("vocab_size is above this format's limit of {}", most));
  if (options.tokenizer && options.vocab_size != 0 && options.vocab_size != options.tokenizer->size()) {
    throw Error(ErrorKind::usage, fmt::format("vocab_size is {}, but the tokenizer has {} tokens",
                                              options.vocab_size, options.tokenizer->size()));
  }
  if (dictionary) return dictionary->size();
  if (options.tokenizer) return options.tokenizer->size();
  return options.vocab_size != 0 ? options.vocab_size : most;
}

}  // namespace

class Writer::Draft {
 public:
  struct Sentence {
    std::span<const std::int64_t> ids;
    ByColumn<std::optional<std::span<const std::uint8_t>>> columns = {};

    Sentence& with_mask(std::span<const std::uint8_t> mask) {
      columns[Column::mask] = mask;
      return *this;
    }
  };

  Draft(const WriterOptions& options, Monitor monitor)
      : prefix_(options.prefix),
        stem_(checked_stem(prefix_)),
        dictionary_(dictionary_for(options)),
        bound_(id_bound(options, dictionary_)),
        storage_(format_of(options.layout).storage_for(bound_)),
        monitor_(std::move(monitor)),
        job_({.workers = 1}, monitor_),
        outputs_(job_, directory_of(prefix_), {options.overwrite, options.sync}),
        files_(outputs_.add_part(stem_)) {
    outputs_.claim(OutputSpec{stem_, storage_});
    if (dictionary_)
      manifest_.dictionary =
          outputs_.adopt_dictionary(*dictionary_name_for(stem_), *dictionary_->vocabulary_);
    if (options.tokenizer) {
      record_tokenizer(*options.tokenizer, manifest_);
      manifest_.tokenizer->delimiter = options.tokenizer->eos();
    }
  }

  void add(const Sentence& sentence) {
    add_sentence(sentence);
    if (has_documents()) end_document();
  }

  void add_document(std::span<const Sentence> sentences) {
    if (!has_documents()) throw Error(ErrorKind::usage, "only Megatron's format has documents", prefix_);
    for (const Sentence& sentence : sentences) add_sentence(sentence);
    end_document();
  }

  DatasetReport publish() {
    write_pending();
    write_index();
    files_.close();
    OutputSpec spec{stem_, storage_};
    for (const auto& [column, file] : files_.columns) spec.columns.push_back(column);
    const EncodedPart part =
        files_.encoded({.lines = sizes_.size(), .tokens = tokens_, .documents = document_ends_.size()});
    OutputPlan output = plan_files({&part, 1}, std::move(spec));
    outputs_.stage(output, manifest_);
    outputs_.publish();
    return {.prefix = prefix_,
            .alignments = !has_documents() && is_alignment_stem(stem_),
            .sentences = sizes_.size(),
            .tokens = tokens_};
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(ErrorKind::data, fmt::format("sentence {} {}", sizes_.size(), cause), prefix_);
  }

  bool has_documents() const { return storage_.format->has_documents(); }

  /// The first sentence decides which columns there are.
  void add_values(Column column, const Sentence& sentence) {
    const ColumnTraits& traits = kColumnTraits[column];
    const auto& values = sentence.columns[column];
    if (values && sizes_.empty()) {
      const Format& format = *storage_.format;
      require(format.holds(column), fmt::format("{} cannot hold a {}", format.title, traits.title));
      files_.columns[column] = &outputs_.staging().create(column_name(stem_, column), Staging::Role::scratch);
    }
    if (values.has_value() != files_.columns.contains(column))
      refuse(fmt::format("has {} {}, unlike those before it", values ? "a" : "no", traits.title));
    if (!values) return;
    if (values->size() != sentence.ids.size())
      refuse(fmt::format("has {} ids, but a {} of {}", sentence.ids.size(), traits.title, values->size()));
    if (std::ranges::any_of(*values, [&](std::uint8_t value) { return value > traits.largest_value; }))
      refuse(fmt::format("has a {} with a value outside 0 to {}", traits.title, traits.largest_value));
    pending_columns_[column].append(*values);
  }

  void end_document() {
    document_ends_.push_back(sizes_.size());
    const std::optional<std::uint32_t> last_id = std::exchange(last_id_, std::nullopt);
    if (last_id && manifest_.tokenizer && manifest_.tokenizer->delimiter != last_id)
      manifest_.tokenizer->delimiter.reset();
  }

  void add_sentence(const Sentence& sentence) {
    const std::span<const std::int64_t> ids = sentence.ids;
    if (ids.size() > kLongestSentence)
      refuse(fmt::format("is longer than the limit of {} ids", kLongestSentence));
    for (const Column column : kColumns) add_values(column, sentence);
    const std::span<std::uint32_t> narrow = pending_.extend(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (static_cast<std::uint64_t>(ids[i]) >= bound_)
        refuse(fmt::format("has the id {}, but ids run from 0 to {}", ids[i], bound_ - 1));
      narrow[i] = static_cast<std::uint32_t>(ids[i]);
    }
    if (!narrow.empty()) last_id_ = narrow.back();
    sizes_.push_back(static_cast<std::uint32_t>(ids.size()));
    if (pending_.size() >= kIdsPerWrite) write_pending();
  }

  void write_pending() {
    throw_if_stopped(job_.stop());
    write_ids(files_.bin, storage_, tokens_, pending_);
    for (const auto& [column, file] : files_.columns) {
      file->write_at(tokens_, bytes_of(pending_columns_[column]));
      pending_columns_[column].clear();
    }
    tokens_ += pending_.size();
    pending_.clear();
  }

  void write_index() {
    const IndexWriter index(files_.index, {storage_, sizes_.size(), document_ends_.size()}, tokens_);
    if (!document_ends_.empty()) index.write_documents(0, document_ends_);
    const Slices slices{sizes_.size(), kSizesPerWrite};
    Buffer<std::uint64_t> scratch;
    std::uint64_t start = 0;
    for (std::size_t slice = 0; slice < slices.count(); ++slice) {
      throw_if_stopped(job_.stop());
      const auto sizes = std::span(sizes_).subspan(slices.begin(slice), slices.size(slice));
      index.write(slices.begin(slice), start, sizes, scratch);
      start = std::accumulate(sizes.begin(), sizes.end(), start);
    }
  }

  std::string prefix_;
  std::string stem_;
  std::optional<Dictionary> dictionary_;
  std::uint64_t bound_;
  Storage storage_;
  Monitor monitor_;
  Job job_;
  OutputSet outputs_;
  StagedPart files_;
  Manifest manifest_{.command = "writer"};
  std::uint64_t tokens_ = 0;  ///< Written so far.
  Buffer<std::uint32_t> pending_;
  ByColumn<Buffer<std::uint8_t>> pending_columns_;
  Buffer<std::uint32_t> sizes_;
  Buffer<std::uint64_t> document_ends_;
  /// Of the document that is being added.
  std::optional<std::uint32_t> last_id_;
};

Writer::Writer(const WriterOptions& options, Monitor monitor)
    : draft_(std::make_unique<Draft>(options, std::move(monitor))) {}
Writer::Writer(Writer&& other) noexcept = default;
Writer& Writer::operator=(Writer&& other) noexcept = default;
Writer::~Writer() = default;

// The caller holds the draft while it works, so that any exception takes the draft with it.
std::unique_ptr<Writer::Draft> Writer::take_draft() {
  if (!draft_) throw Error(ErrorKind::usage, "the writer is finished, or was abandoned after an error");
  return std::move(draft_);
}

void Writer::add(std::span<const std::int64_t> ids) {
  std::unique_ptr<Draft> draft = take_draft();
  draft->add({ids});
  draft_ = std::move(draft);
}

void Writer::add(std::span<const std::int64_t> ids, std::span<const std::uint8_t> mask) {
  std::unique_ptr<Draft> draft = take_draft();
  draft->add(Draft::Sentence{ids}.with_mask(mask));
  draft_ = std::move(draft);
}

void Writer::add_document(std::span<const std::vector<std::int64_t>> sentences) {
  std::unique_ptr<Draft> draft = take_draft();
  std::vector<Draft::Sentence> document;
  for (const std::vector<std::int64_t>& ids : sentences) document.push_back({ids});
  draft->add_document(document);
  draft_ = std::move(draft);
}

void Writer::add_document(std::span<const std::vector<std::int64_t>> sentences,
                          std::span<const std::vector<std::uint8_t>> masks) {
  std::unique_ptr<Draft> draft = take_draft();
  require(masks.size() == sentences.size(),
          fmt::format("the document has {}, but {}", counted(sentences.size(), "sentence"),
                      counted(masks.size(), "mask")));
  std::vector<Draft::Sentence> document;
  for (std::size_t i = 0; i < masks.size(); ++i)
    document.push_back(Draft::Sentence{sentences[i]}.with_mask(masks[i]));
  draft->add_document(document);
  draft_ = std::move(draft);
}

DatasetReport Writer::finish() { return take_draft()->publish(); }

void Writer::abandon() noexcept { draft_.reset(); }

}  // namespace lmprep
