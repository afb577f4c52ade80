// The pipeline: files, chunks of text, chunks of ids, a sink. Every text goes through here once.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "io/input.hpp"
#include "run/job.hpp"
#include "scan/chunk_encoder.hpp"
#include "source/text_source.hpp"

namespace lmprep {

/// An amount of text, or a position in one.
struct Amount {
  std::uint64_t text_bytes = 0;
  std::uint64_t ids = 0;
  std::uint64_t lines = 0;
  std::uint64_t documents = 0;

  Amount& operator+=(const Amount& other) {
    text_bytes += other.text_bytes;
    ids += other.ids;
    lines += other.lines;
    documents += other.documents;
    return *this;
  }
};

/// A chunk's place in its text.
struct ChunkPlace {
  std::size_t file = 0;
  /// To be added to Placement::origins[file], which is zero if the files are read in turn.
  Amount start;
  /// The ids that its first line has in earlier chunks.
  std::uint32_t carried_ids = 0;
};

struct ScanRequest {
  const Input& input;
  const ReadOptions& options;
  PerWorker<ChunkEncoder>::Make make_encoder;
  /// Called in parallel with each chunk's clean text and ids. May be empty.
  std::function<void(const ChunkPlace&, std::string_view text, const IdChunk&)> sink;
  /// One file at a time, so that the sink knows each chunk's place in the whole.
  bool files_in_turn = false;
  /// How many IdChunk::datasets the encoders fill, and the sink of each.
  std::size_t datasets = 0;
  std::function<void(std::size_t dataset, const ChunkPlace&, const IdChunk&)> dataset_sink = {};
};

/// Where the files' shares of a text or a dataset lie in the whole.
struct Placement {
  Amount total;
  std::vector<Amount> origins;
};

struct ScanResult : Placement {
  std::vector<Placement> datasets;
  /// Sequences replaced, or lines skipped.
  std::uint64_t repairs = 0;
  /// Of `total.text_bytes` before subwords took their place.
  std::uint64_t bytes_read = 0;
  /// The number of lines before each file.
  std::vector<std::uint64_t> first_lines;
  std::optional<Message> first_lone_cr;

  /// A message about the line of this index in the whole input, with its file and its line there.
  Message at_line(const Input& input, std::uint64_t index, std::string text) const;
};

/// Opens each file that can be opened again, so that a wrong one is refused before any work.
/// Returns the largest decoder window.
std::uint64_t probe(Job& job, const Input& input, const ReadOptions& options);

/// A small text cannot fill a large cache, whose pages would still have to be cleared.
std::size_t cache_bytes_for(const Input& input, std::uint64_t window_bytes, std::size_t most);

/// Of several errors in the input, throws the first. `window_bytes` comes from probe().
ScanResult scan(Job& job, const ScanRequest& request, std::uint64_t window_bytes);

}  // namespace lmprep
