#pragma once

#include <optional>
#include <vector>

#include "dataset/writer.hpp"
#include "output/output_set.hpp"
#include "output/packed_ids.hpp"
#include "output/remap.hpp"
#include "output/spill.hpp"
#include "scan/scan.hpp"

namespace lmprep {

/// How a scan's ids are stored.
struct IdMapping {
  Storage storage;
  /// By provisional id. Null if the encoder gave final ids.
  const TokenId* final_ids = nullptr;
  /// Whether lines are sentences, which end in `</s>`. If not, the ids are stored as they are.
  bool sentences = true;
};

/// What a scan found for one of its outputs. Each line counts as ending in `</s>` if they are `sentences`.
TextStats stats_of(const ScanResult& scanned, std::size_t output, bool sentences);

/// The sink that makes a part: a `.bin` and an `.idx`, staged but not to be published as they are. Ids wait
/// in spills until their final values and their place are known; line lengths always wait, since an index
/// starts with their number.
class DatasetBuilder : public Sink {
 public:
  /// With a `known` mapping, the ids of a single stream go straight to the `.bin`.
  DatasetBuilder(Job& job, OutputSet& outputs, const std::string& stem,
                 const std::optional<IdMapping>& known);

  void begin(bool one_stream) override;
  void add(const ChunkPlace& place, std::string_view text, const IdChunk& chunk) override;

  /// Writes all that has waited, and closes both files. This sink had that `output` of the scan.
  EncodedPart finish(const ScanResult& scanned, std::size_t output, const IdMapping& mapping);
  /// After finish(): words that became `<unk>`, commonest first, from a sample.
  const std::vector<WordId>& often_replaced() const { return often_replaced_; }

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
    Worker(Staging& staging, SpillRoom& room, Kernel kernel) : spill(staging, room), packer(kernel) {}
    Spill spill;
    IdPacker packer;
    std::vector<Record> records;
    Remapper remapper;
    Buffer<char> stored;
    Buffer<TokenId> tokens;
    Buffer<std::uint32_t> sizes;
    Buffer<std::uint64_t> offsets;
    Buffer<std::uint64_t> document_ends;
  };

  std::vector<Record> records_in_order(const Placement& scanned);
  void write_records(std::span<const Record> records, const IdMapping& mapping, const IndexWriter& index);
  std::uint64_t collect_replaced();

  Job& job_;
  StagedPart files_;
  std::optional<IdMapping> through_;
  PerWorker<Worker> workers_;
  std::vector<WordId> often_replaced_;
};

}  // namespace lmprep
