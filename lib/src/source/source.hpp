// An input's files as chunks of text.
//
// A source is made of strands. A strand is a run of files whose chunks are claimed in order, and different
// strands can be read at the same time. Plain files make up one strand, since claiming a piece of one costs
// nothing and the reading happens in parallel afterwards. A stream (a compressed file, a pipe) is read
// while it is claimed, so only several strands at once keep all workers busy, and each file then is one.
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
  /// Null for a small file that is claimed whole, until it is loaded.
  std::shared_ptr<const TextFile> opened;
};

/// The files [begin, end) of a source.
struct Strand {
  std::size_t begin = 0;
  std::size_t end = 0;
};

class Source {
 public:
  /// Opens each file that can be opened again, so that a wrong one is refused before any work.
  Source(Job& job, Input input, ReadOptions options);

  const Input& input() const { return input_; }
  const ReadOptions& options() const { return options_; }
  /// The most memory that decoding one of its files takes.
  std::uint64_t window_bytes() const { return window_bytes_; }

  /// One, if it must be read `in_order`.
  std::vector<Strand> strands(bool in_order) const;
  /// A small text cannot fill a large cache, whose pages would still have to be cleared.
  std::size_t useful_cache_bytes(std::size_t most) const;

  /// Reads one strand, in the two steps of a ChunkReader. `files` are the source's, or copies that
  /// share their archives' passes. Both must outlive it.
  class Reader {
   public:
    Reader(const Source& source, std::span<const InputFile> files, Strand strand, std::stop_token stop)
        : source_(source),
          files_(files),
          next_file_(strand.begin),
          end_(strand.end),
          stop_(std::move(stop)) {}

    bool claim(SourceChunk& chunk);
    void load(SourceChunk& chunk) const;

   private:
    const Source& source_;
    std::span<const InputFile> files_;
    std::size_t next_file_;
    std::size_t end_;
    std::stop_token stop_;
    std::shared_ptr<const TextFile> current_;
  };

 private:
  struct Probe {
    bool plain = false;
    std::uint64_t window_bytes = 0;
    bool is_empty = false;
  };

  Probe probe(InputFile file, const std::stop_token& stop) const;
  bool is_claimed_whole(std::size_t file) const;

  Input input_;
  ReadOptions options_;
  std::size_t chunk_bytes_;
  std::vector<Probe> probes_;
  std::uint64_t window_bytes_ = 0;
};

}  // namespace lmprep
