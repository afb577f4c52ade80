#include "output/gather/part_writer.hpp"

#include <algorithm>
#include <utility>

namespace lmprep {
namespace {

/// Large enough for any file system, and small enough to stay in the cache from its copy to its write.
constexpr std::size_t kBytesInWrite = 512 * kKiB;
constexpr std::size_t kEntriesInWrite = 65536;

bool is_written_as_it_is(const TrackForm& track) {
  return track.storage.format->id_bias == 0 && size_of(track.storage.id_type) == track.width;
}

}  // namespace

void WindowWriter::add(const Row& row) {
  const RowForm& form = part_->form_;
  for (std::size_t track = 0; track < form.tracks.size(); ++track) {
    const Row::Track& own = row.tracks[track];
    Waiting& waiting = waiting_[track];
    waiting.ids.append(own.ids.bytes());
    for (const Column column : form.tracks[track].columns)
      waiting.columns[column].append({own.columns[column], own.ids.size});
    if (track == 0 && form.keeps_sentences) {
      waiting.sizes.append(row.sentences);
    } else {
      waiting.sizes.push_back(static_cast<std::uint32_t>(own.ids.size));
    }
    waiting.tags.add({own.tag->file_number, own.tag->line, own.tag->metadata});
    added_.tokens[track] += own.ids.size;
    if (waiting.ids.size() >= kBytesInWrite) write_tokens(track);
  }
  ++added_.rows;
  added_.metadata_words += metadata_words_of(row, form);
  added_.sentences += form.keeps_sentences ? row.sentences.size() : 1;
  document_ends_.push_back(added_.sentences);
  const bool has_many_entries = std::max(document_ends_.size(), waiting_[0].sizes.size()) >= kEntriesInWrite;
  if (has_many_entries || 4 * (added_.metadata_words - indexed_.metadata_words) >= kBytesInWrite)
    write_indexes();
}

void WindowWriter::write_tokens(std::size_t track) {
  const TrackForm& form = part_->form_.tracks[track];
  const StagedPart& files = part_->files_[track].dataset;
  Waiting& waiting = waiting_[track];
  const std::uint64_t first = std::exchange(written_.tokens[track], added_.tokens[track]);
  if (waiting.ids.empty()) return;
  const IdRun run{waiting.ids.data(), waiting.ids.size() / form.width, form.width};
  run.visit([&](auto ids) { part_->files_[track].tags.count_delimiters(ids); });
  if (is_written_as_it_is(form)) {
    files.bin.write_at(first * form.width, bytes_of(waiting.ids));
  } else {
    wide_.resize(run.size);
    run.visit([&](auto ids) { std::ranges::copy(ids, wide_.begin()); });
    write_ids(files.bin, form.storage, first, wide_);
  }
  waiting.ids.clear();
  for (const Column column : form.columns) {
    files.columns.at(column)->write_at(first, bytes_of(waiting.columns[column]));
    waiting.columns[column].clear();
  }
}

void WindowWriter::write_indexes() {
  const RowForm& form = part_->form_;
  for (std::size_t track = 0; track < form.tracks.size(); ++track) {
    const IndexWriter& index = part_->files_[track].index;
    index.write(indexed_.sentences_in(track), indexed_.tokens[track], waiting_[track].sizes, offsets_);
    waiting_[track].sizes.clear();
    part_->files_[track].tags.add({.first_row = indexed_.rows}, waiting_[track].tags.close());
    waiting_[track].tags.clear();
  }
  if (form.tracks[0].storage.format->has_documents())
    part_->files_[0].index.write_documents(indexed_.rows, document_ends_);
  document_ends_.clear();
  indexed_ = added_;
}

PartWriter::PartWriter(Job& job, const RowSet& set, WindowStarts windows,
                       const std::vector<OutputSpec>& specs, OutputSet& outputs)
    : job_(job), set_(set), form_(set.form), windows_(std::move(windows)) {
  const RowForm& form = set.form;
  const RowAmount total = windows_.back();
  for (std::size_t track = 0; track < form.tracks.size(); ++track) {
    const Storage storage = form.tracks[track].storage;
    StagedPart dataset = outputs.add_part(specs[track].stem);
    dataset.bin.reserve(total.tokens[track] * size_of(storage.id_type));
    for (const Column column : form.tracks[track].columns) {
      const std::string name = column_name(specs[track].stem, column);
      dataset.columns[column] = &outputs.staging().create(name, Staging::Role::scratch);
    }
    const IndexShape shape{storage, total.sentences_in(track),
                           storage.format->has_documents() ? total.rows : 0};
    const bool needs_types = specs[track].format().is_table();
    TagSpool& tags = spools_.emplace_back(job, outputs.staging(), specs[track], needs_types);
    files_.push_back({dataset, IndexWriter(dataset.index, shape, total.tokens[track]), tags});
  }
}

std::vector<EncodedPart> PartWriter::write(const Fill& fill) {
  const RowAmount total = windows_.back();
  const std::string name = files_[0].dataset.bin.name();
  job_.begin_progress(name, total.tokens[0] * form_.tracks[0].width);
  PerWorker<WindowWriter> writers(job_.workers());
  job_.workers().for_each(windows_.size() - 1, [&](std::size_t window) {
    const RowAmount amount = windows_[window + 1] - windows_[window];
    WindowWriter& writer = writers.local();
    writer.part_ = this;
    writer.added_ = windows_[window];
    writer.written_ = writer.added_;
    writer.indexed_ = writer.added_;
    fill(window, amount.rows, writer);
    if (writer.added_ != windows_[window + 1]) throw changed_rows_error();
    for (std::size_t track = 0; track < files_.size(); ++track) writer.write_tokens(track);
    writer.write_indexes();
    job_.advance(amount.tokens[0] * form_.tracks[0].width);
  });

  std::vector<EncodedPart> parts;
  for (std::size_t track = 0; track < files_.size(); ++track) {
    const StagedPart& dataset = files_[track].dataset;
    dataset.close();
    TextStats stats{.lines = total.sentences_in(track), .tokens = total.tokens[track]};
    if (form_.tracks[track].storage.format->has_documents()) stats.documents = total.rows;
    parts.push_back(dataset.encoded(std::move(stats)));
    const auto name_of = [&](std::uint64_t file) { return std::string(set_.input_file_name(track, file)); };
    files_[track].tags.finish(parts.back(), name_of);
  }
  return parts;
}

}  // namespace lmprep
