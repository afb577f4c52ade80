#include "source/source.hpp"

#include <algorithm>

namespace lmprep {
namespace {

/// Opening a file of up to so many chunks is left to the parallel step, as is reading it.
constexpr std::size_t kChunksInSmallFile = 4;
/// A generous guess at how much text grows when it is decompressed.
constexpr std::uint64_t kUsualExpansion = 8;

}  // namespace

Source::Source(Job& job, Input input, ReadOptions options)
    : input_(std::move(input)),
      options_(std::move(options)),
      chunk_bytes_(job.budget().chunk_bytes),
      probes_(input_.files.size()) {
  job.workers().for_each(probes_.size(),
                         [&](std::size_t file) { probes_[file] = probe(input_.files[file], job.stop()); });
  for (const Probe& probe : probes_) window_bytes_ = std::max(window_bytes_, probe.window_bytes);
}

Source::Probe Source::probe(InputFile file, const std::stop_token& stop) const {
  if (!file.can_reopen()) return {};
  // Reaching such a member can take as long as reading it.
  if (file.member != nullptr && !file.member->offset) return {.window_bytes = file.archive->window_bytes()};
  file.portion = {};  // finding its bounds would only be done again
  const TextFile opened = open_text(file, options_, chunk_bytes_, stop);
  return {opened.plain, opened.window_bytes, file.stored_size() == 0};
}

std::vector<Strand> Source::strands(bool in_order) const {
  const auto is_stream = [](const Probe& probe) { return !probe.plain && !probe.is_empty; };
  if (in_order || std::ranges::none_of(probes_, is_stream)) return {{0, probes_.size()}};
  std::vector<Strand> strands(probes_.size());
  for (std::size_t file = 0; file < strands.size(); ++file) strands[file] = {file, file + 1};
  return strands;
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

bool Source::Reader::claim(SourceChunk& chunk) {
  chunk.buffer.clear();
  chunk.begin = 0;
  while (!current_ || !current_->chunks->claim(chunk)) {
    current_.reset();
    if (next_file_ == end_) return false;
    const std::size_t file = next_file_++;
    if (source_.is_claimed_whole(file)) break;
    current_ =
        std::make_shared<TextFile>(open_text(files_[file], source_.options_, source_.chunk_bytes_, stop_));
  }
  chunk.file = next_file_ - 1;
  chunk.opened = current_;
  return true;
}

void Source::Reader::load(SourceChunk& chunk) const {
  if (chunk.opened) return chunk.opened->chunks->load(chunk);
  const InputFile& file = files_[chunk.file];
  chunk.opened = std::make_shared<TextFile>(open_text(file, source_.options_, file.stored_size(), stop_));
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
