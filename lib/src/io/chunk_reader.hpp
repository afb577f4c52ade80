#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/buffer.hpp"
#include "io/byte_stream.hpp"

namespace lmprep {

/// Where a text may be cut, so that its pieces can be worked on apart.
struct CutRule {
  /// The first cut at or after `from`, or npos. It may look kLookBehind bytes back, and never cuts
  /// at the very end, because what follows is unknown. `text` starts on a code unit.
  std::function<std::size_t(std::string_view text, std::size_t from)> next_cut;
  /// A reader gives up after this many bytes without a cut.
  std::size_t longest_run = 0;

  static constexpr std::size_t kLookBehind = 4;
};

struct Rows;

/// A piece of a file, from one cut to another. It may be empty.
struct TextChunk {
  Buffer<char> buffer;
  std::size_t begin = 0;
  bool ends_file = false;  ///< It holds the file's last byte.
  bool overlong = false;   ///< It stops short of a cut, past the rule's limit.
  bool is_json = false;    ///< Its text is JSON Lines.
  std::uint64_t number = 0;
  std::uint64_t stored_bytes = 0;  ///< Its share of the file as stored, for progress.
  /// A table's chunk has rows in place of a text. Their texts take `row_bytes`.
  std::shared_ptr<const Rows> rows = nullptr;
  std::size_t row_bytes = 0;

  std::size_t bytes() const { return rows ? row_bytes : text().size(); }
  std::string_view text() const { return {buffer.data() + begin, buffer.size() - begin}; }
};

/// Reads in two steps, so that all the work that needs no order can be parallel.
class ChunkReader {
 public:
  virtual ~ChunkReader() = default;
  /// Makes `chunk` the next one, or returns false at the end. One call at a time.
  virtual bool claim(TextChunk& chunk) = 0;
  /// Completes a claimed chunk. Thread-safe.
  virtual void load(TextChunk& chunk) const = 0;
};

/// Claiming is a counter; each load finds its own two cuts.
std::unique_ptr<ChunkReader> read_chunks(FileRange range, CutRule rule, std::size_t chunk_bytes);
/// Claiming does all the reading. Here the rule's `text` begins at a cut, and it may give one before `from`.
std::unique_ptr<ChunkReader> read_chunks(BufferedStream stream, CutRule rule, std::size_t chunk_bytes);

}  // namespace lmprep
