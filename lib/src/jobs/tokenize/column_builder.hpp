#pragma once

#include <vector>

#include "dataset/column.hpp"
#include "output/file_plan.hpp"
#include "output/output_set.hpp"
#include "output/spill.hpp"
#include "scan/scan.hpp"

namespace lmprep {

/// The sink that makes one column of a part, beside a DatasetBuilder that stores the ids as they are. The
/// bytes of a single stream go straight to the file; those of several wait until their place is known.
class ColumnBuilder : public Sink {
 public:
  ColumnBuilder(Job& job, OutputSet& outputs, const std::string& stem, Column column);

  void begin(bool one_stream) override { places_are_final_ = one_stream; }
  void add(const ChunkPlace& place, std::string_view text, const IdChunk& chunk) override;

  /// Writes all that has waited, and closes the file.
  ExistingFile finish(const Placement& placement);

 private:
  struct Waiting {
    ChunkPlace place;
    std::size_t bytes;
    Spill::Place stored;
  };
  struct alignas(64) Worker {
    Worker(Staging& staging, SpillRoom& room) : spill(staging, room) {}
    Spill spill;
    std::vector<Waiting> waiting;
  };

  Job& job_;
  Column column_;
  OutputFile& file_;
  bool places_are_final_ = false;
  PerWorker<Worker> workers_;
};

}  // namespace lmprep
