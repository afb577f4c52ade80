// An input's files as chunks of text.
//
// A source is made of streams. A stream is a run of files whose chunks are claimed in order, and different
// streams can be read at the same time. Plain files make up one stream, since claiming a piece of one costs
// nothing and the reading happens in parallel afterwards. A sequential file (a compressed one, a table, a
// pipe) is decoded while it is claimed, so only several streams at once keep all workers busy, and each file
// then is one. A large one that has frames or row groups is cut into pieces, which are a stream each.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "run/job.hpp"
#include "source/text_file.hpp"

namespace lmprep {

/// A chunk with the file that it is from.
struct SourceChunk : TextChunk {
  std::size_t file = 0;
  /// Its lines are the records of a JSON array.
  bool is_from_array = false;
  /// Null for a small file that is claimed whole, until it is loaded.
  std::shared_ptr<const TextFile> opened;
};

/// The files [begin, end) of a source.
struct Stream {
  std::size_t begin = 0;
  std::size_t end = 0;
  /// If set, there is one file, and this takes the place of its portion.
  std::optional<Portion> piece = {};
  std::uint64_t stored_bytes = 0;
  /// The table that the piece is of, if it is of one.
  std::shared_ptr<const TableFile> table = nullptr;

  /// As this stream reads it.
  InputFile narrowed(InputFile file) const;
};

class Source {
 public:
  /// Opens each file that can be opened again, so that a wrong one is refused before any work.
  Source(Job& job, Input input, ReadOptions options);

  const Input& input() const { return input_; }
  const ReadOptions& options() const { return options_; }
  /// The most memory that decoding one of its files takes.
  std::uint64_t window_bytes() const { return window_bytes_; }
  /// A guess at the largest page or batch of its tables.
  std::uint64_t block_bytes() const { return block_bytes_; }
  bool is_table(std::size_t file) const { return probes_[file].is_table; }
  bool is_cut_in_order(std::size_t file) const { return probes_[file].is_cut_in_order; }

  /// One, if it must be read `in_order`.
  std::vector<Stream> streams(Job& job, bool in_order) const;
  /// A small text cannot fill a large cache, whose pages would still have to be cleared.
  std::size_t useful_cache_bytes(std::size_t most) const;

  /// Reads one stream, in the two steps of a ChunkReader. `files` are the source's, or copies that
  /// share their archives' passes. Both must outlive it. `doubt` hears of files that may be misread.
  class Reader {
   public:
    Reader(const Source& source, std::span<const InputFile> files, const Stream& stream, Warn doubt,
           std::stop_token stop)
        : source_(source),
          files_(files),
          stream_(stream),
          next_file_(stream.begin),
          doubt_(std::move(doubt)),
          stop_(std::move(stop)) {}

    bool claim(SourceChunk& chunk);
    void load(SourceChunk& chunk) const;

   private:
    void load_whole_file(SourceChunk& chunk) const;
    std::shared_ptr<const TextFile> open(std::size_t file, std::size_t chunk_bytes) const;
    void doubt(const std::string& text, std::size_t file) const;

    const Source& source_;
    std::span<const InputFile> files_;
    Stream stream_;
    std::size_t next_file_;
    Warn doubt_;
    std::stop_token stop_;
    std::shared_ptr<const TextFile> current_;
  };

 private:
  struct Probe {
    bool plain = false;
    std::uint64_t window_bytes = 0;
    bool is_empty = false;
    bool is_table = false;
    std::uint64_t block_bytes = 0;
    bool is_cut_in_order = false;
  };

  Probe probe(InputFile file, const std::stop_token& stop) const;
  bool is_claimed_whole(std::size_t file) const;

  Input input_;
  ReadOptions options_;
  std::size_t chunk_bytes_;
  std::vector<Probe> probes_;
  std::uint64_t window_bytes_ = 0;
  std::uint64_t block_bytes_ = 0;
};

}  // namespace lmprep
