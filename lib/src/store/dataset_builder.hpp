#pragma once

#include <optional>
#include <vector>

#include "dataset/writer.hpp"
#include "io/spill.hpp"
#include "scan/scan.hpp"
#include "store/packed_ids.hpp"
#include "store/remap.hpp"

namespace lmprep {

/// How a scan's ids are stored.
struct IdMapping {
  Format format;
  /// By provisional id. Null if the encoder gave final ids.
  const TokenId* final_ids = nullptr;
  /// Whether lines are sentences, which end in `</s>`. If not, the ids are stored as they are.
  bool sentences = true;
};

/// The sink that makes a `.bin` and an `.idx`. Ids wait in spills until their final values and
/// their place are known; line lengths always wait, since an index starts with their number.
class DatasetBuilder {
 public:
  struct Result {
    std::uint64_t tokens = 0;
    std::uint64_t replaced = 0;
    std::vector<WordId> often_replaced;  ///< Commonest first, from a sample.
  };

  DatasetBuilder(Job& job, Staging& staging, OutputFile& bin, OutputFile& index, std::size_t spill_bytes);

  /// Sends ids straight to the `.bin`. For a scan of files in turn.
  void write_through(const IdMapping& mapping) { through_ = mapping; }
  /// Thread-safe.
  void add(const ChunkPlace& place, const IdChunk& chunk);
  /// Writes all that has waited, and closes both files.
  Result finish(const Placement& scanned, const IdMapping& mapping);

 private:
  struct Record {
    ChunkPlace place;
    PackedShape shape;
    std::uint32_t lines;
    std::uint32_t documents;
    const Spill* spill;
    Spill::Place stored;
  };
  struct alignas(64) Worker {
    Worker(Staging& staging, std::size_t spill_bytes, Kernel kernel)
        : spill(staging, spill_bytes), packer(kernel) {}
    Spill spill;
    IdPacker packer;
    std::vector<Record> records;
    Remapper remapper;
    Buffer<char> stored;
    Buffer<WordId> ids;
    Buffer<TokenId> tokens;
    Buffer<std::uint32_t> sizes;
    Buffer<std::uint64_t> offsets;
    Buffer<std::uint64_t> document_ends;
  };

  std::vector<Record> records_in_order(const Placement& scanned);
  void write_records(std::span<const Record> records, const IdMapping& mapping, const IndexWriter& index);
  Result collect_result(std::uint64_t tokens) const;

  Job& job_;
  OutputFile& bin_;
  OutputFile& index_;
  std::optional<IdMapping> through_;
  PerWorker<Worker> workers_;
};

}  // namespace lmprep
