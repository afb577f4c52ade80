#include "source/source.hpp"

#include <algorithm>

namespace lmprep {
namespace {

/// Opening a file of up to so many chunks is left to the parallel step, as is reading it.
constexpr std::size_t kChunksInSmallFile = 4;
/// A generous guess at how much text grows when it is decompressed.
constexpr std::uint64_t kUsualExpansion = 8;
/// Enough that the workers end together, and few enough that opening one costs nothing to speak of.
constexpr std::size_t kPiecesPerWorker = 4;
constexpr std::size_t kFewestPieces = 32;

}  // namespace

InputFile Stream::narrowed(InputFile file) const {
  if (piece) file.portion = *piece;
  return file;
}

Source::Source(Job& job, Input input, ReadOptions options)
    : input_(std::move(input)),
      options_(std::move(options)),
      chunk_bytes_(job.budget().chunk_bytes),
      probes_(input_.files.size()) {
  job.workers().for_each(probes_.size(),
                         [&](std::size_t file) { probes_[file] = probe(input_.files[file], job.stop()); });
  for (const Probe& probe : probes_) {
    window_bytes_ = std::max(window_bytes_, probe.window_bytes);
    block_bytes_ = std::max(block_bytes_, probe.block_bytes);
  }
  const auto is_named_as_records = [&](const InputFile& file) {
    return has_records(options_.format.of(file.name));
  };
  if (std::ranges::any_of(probes_, &Probe::is_table) ||
      std::ranges::any_of(input_.files, is_named_as_records))
    options_.skips_records = true;
}

Source::Probe Source::probe(InputFile file, const std::stop_token& stop) const {
  if (!file.can_reopen()) return {.is_table = file.texts != nullptr};
  // Reaching such a member can take as long as reading it.
  if (!file.is_read_in_place()) return {.window_bytes = file.archive->window_bytes()};
  file.portion = {};  // finding its bounds would only be done again
  const TextFile opened = open_text(file, options_, chunk_bytes_, stop);
  return {opened.plain,    opened.window_bytes, file.stored_size() == 0,
          opened.is_table, opened.block_bytes,  opened.is_cut_in_order};
}

std::vector<Stream> Source::streams(Job& job, bool in_order) const {
  const auto is_sequential = [](const Probe& probe) { return !probe.plain && !probe.is_empty; };
  if (in_order || std::ranges::none_of(probes_, is_sequential)) return {{0, probes_.size()}};
  const std::uint64_t wanted_pieces = std::max(kPiecesPerWorker * job.workers().size(), kFewestPieces);
  const std::uint64_t piece_bytes =
      std::max(input_.stored_size() / wanted_pieces, kChunksInSmallFile * chunk_bytes_);
  std::vector<Stream> streams;
  for (std::size_t file = 0; file < probes_.size(); ++file) {
    const InputFile& stored = input_.files[file];
    FilePieces pieces;
    if (is_sequential(probes_[file]))
      pieces = find_pieces(stored, options_, piece_bytes, job.workers().loop(), job.stop());
    if (pieces.portions.empty()) streams.push_back({file, file + 1, std::nullopt, stored.stored_size()});
    for (const Portion& piece : pieces.portions)
      streams.push_back({file, file + 1, piece, piece.end - piece.begin, pieces.table});
  }
  return streams;
}

std::size_t Source::useful_cache_bytes(std::size_t most) const {
  const std::uint64_t stored = input_.stored_size();
  if (stored == 0) return most;
  return std::min<std::uint64_t>(most, window_bytes_ != 0 ? kUsualExpansion * stored : stored);
}

bool Source::is_claimed_whole(std::size_t file) const {
  const InputFile& stored = input_.files[file];
  if (!probes_[file].plain || stored.portion.divides() || stored.portion.selects_lines()) return false;
  const bool is_one_unit = options_.unit.kind == Unit::Kind::file;
  return stored.stored_size() <= (is_one_unit ? options_.unit.longest : kChunksInSmallFile * chunk_bytes_);
}

std::shared_ptr<const TextFile> Source::Reader::open(std::size_t file, std::size_t chunk_bytes) const {
  auto opened = std::make_shared<TextFile>(
      open_text(stream_.narrowed(files_[file]), source_.options_, chunk_bytes, stop_, stream_.table.get()));
  doubt(opened->doubt, file);
  return opened;
}

void Source::Reader::doubt(const std::string& text, std::size_t file) const {
  if (!text.empty()) doubt_({text, files_[file].name});
}

bool Source::Reader::claim(SourceChunk& chunk) {
  chunk.rows.reset();
  chunk.buffer.clear();
  chunk.begin = 0;
  while (!current_ || !current_->chunks->claim(chunk)) {
    if (current_ && current_->doubt_at_end) doubt(current_->doubt_at_end(), next_file_ - 1);
    current_.reset();
    if (next_file_ == stream_.end) return false;
    const std::size_t file = next_file_++;
    if (source_.is_claimed_whole(file)) break;
    current_ = open(file, source_.chunk_bytes_);
  }
  chunk.file = next_file_ - 1;
  chunk.opened = current_;
  return true;
}

void Source::Reader::load(SourceChunk& chunk) const {
  if (chunk.opened) {
    chunk.opened->chunks->load(chunk);
  } else {
    load_whole_file(chunk);
  }
  chunk.is_json = chunk.opened->is_json;
  chunk.is_from_array = chunk.is_json && chunk.opened->is_cut_in_order;
}

void Source::Reader::load_whole_file(SourceChunk& chunk) const {
  const InputFile& file = files_[chunk.file];
  chunk.opened = open(chunk.file, file.stored_size());
  ChunkReader& reader = *chunk.opened->chunks;
  if (!reader.claim(chunk)) {  // it holds only a byte-order mark
    static_cast<TextChunk&>(chunk) = {.ends_file = true};
    return;
  }
  reader.load(chunk);
  if (chunk.ends_file) return;
  throw Error(ErrorKind::data, "the file changed size while it was read; run again once it is complete",
              file.name);
}

}  // namespace lmprep
