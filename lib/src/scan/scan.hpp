// The pipeline from a source through encoders to sinks. Every text goes through here once.
//
// Each chunk passes four stages. It is *claimed* in turn, which for a plain file only counts. It is
// *encoded* in parallel: read, cleaned and turned into ids. It is *placed* in the order of the claims,
// where running sums give it its position in each output, and an error its line. It is *delivered* to the
// sinks in parallel. Each stream of the source has such a pipeline of its own.
//
// What always holds: the two stages that run in turn do a fixed amount of work for a chunk of a plain file;
// a chunk's ids depend on its text alone, so no output depends on the workers or on where chunks are cut;
// and the chunks under way are bounded in number, and the long ones also in bytes.
#pragma once

#include <functional>
#include <optional>

#include "io/staging.hpp"
#include "run/job.hpp"
#include "scan/sink.hpp"
#include "source/source.hpp"

namespace lmprep {

struct ScanRequest {
  /// The token asks the encoder to give up within a long record.
  using MakeEncoder = std::function<std::unique_ptr<ChunkEncoder>(const std::stop_token&)>;

  const Source& source;
  /// Where an archive's members can wait for their turn.
  Staging& staging;
  MakeEncoder make_encoder;
  /// For each output that the encoders fill, the sinks that get it, if any.
  std::vector<std::vector<Sink*>> sinks = {};
};

struct ScanResult {
  std::vector<Placement> outputs;
  /// Sequences replaced, or lines skipped.
  std::uint64_t repairs = 0;
  /// Of clean text, before any encoder rewrote it.
  std::uint64_t bytes_read = 0;
  /// The number of lines before each file.
  std::vector<std::uint64_t> first_lines;
  /// The same as Amount::input_lines counts.
  std::vector<std::uint64_t> first_input_lines;
  /// These two are counted only in a text whose lines are paired. A blank line has no word.
  std::uint64_t blank_lines = 0;
  LineEndings endings;
  std::optional<Message> first_lone_cr;
  WhereTally where;
};

/// Of several errors in a file, throws the first. FirstFailure says which file's is thrown.
ScanResult scan(Job& job, const ScanRequest& request);

}  // namespace lmprep
