#pragma once

#include <span>
#include <string>

#include "output/output_set.hpp"
#include "output/tags/tag_spool.hpp"
#include "scan/scan.hpp"

namespace lmprep {

/// The sink that makes a part's tags.
class TagBuilder : public Sink {
 public:
  TagBuilder(Job& job, OutputSet& outputs, const OutputSpec& spec)
      : spool_(job, outputs.staging(), spec, /*finds_types=*/true) {}

  void add(const ChunkPlace& place, std::string_view text, const IdChunk& chunk) override;

  /// Writes the file, and gives it to the part. This sink had that `output` of the scan of `input`.
  void finish(const Input& input, const ScanResult& scanned, std::size_t output, EncodedPart& part);

 private:
  TagSpool spool_;
};

/// Warns of each of the kept keys that no record of a job's `outputs` had.
void warn_of_unmet_keys(Job& job, std::span<const OutputPlan> outputs, const std::string& input_name);

}  // namespace lmprep
