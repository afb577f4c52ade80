#pragma once

#include <cstdint>
#include <string_view>

namespace lmprep {

/// How a text's lines end, in a form that adds up from chunks and shards. Two texts have equal digests if
/// lone CRs end the same lines of both.
struct LineEndings {
  std::uint64_t lone_crs = 0;
  /// With CRLF. Only a scan counts these.
  std::uint64_t line_feeds = 0;
  /// The sum of a constant's powers, with the number of each such line as the exponent.
  std::uint64_t digest = 0;

  /// It reads a byte at a time, so call it for a chunk that is known to have a lone CR.
  static LineEndings of_lone_crs(std::string_view text);

  /// Adds those of the text that follows the first `lines_before` lines.
  void append(const LineEndings& next, std::uint64_t lines_before);
  /// Whether lone CRs stand among LFs, and so may be strays within a sentence.
  bool are_mixed() const { return lone_crs != 0 && line_feeds != 0; }
};

}  // namespace lmprep
