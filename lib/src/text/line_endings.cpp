#include "text/line_endings.hpp"

namespace lmprep {
namespace {

/// Odd, so that no power of it is 0 modulo 2^64.
constexpr std::uint64_t kLineDigestBase = 0x9E3779B97F4A7C15;

std::uint64_t weight_of_line(std::uint64_t line) {
  std::uint64_t weight = 1;
  for (std::uint64_t square = kLineDigestBase; line != 0; line /= 2, square *= square) {
    if (line % 2 != 0) weight *= square;
  }
  return weight;
}

}  // namespace

LineEndings LineEndings::of_lone_crs(std::string_view text) {
  LineEndings endings;
  std::uint64_t weight = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_lone_cr = text[at] == '\r' && !text.substr(at).starts_with("\r\n");
    if (is_lone_cr) {
      ++endings.lone_crs;
      endings.digest += weight;
    }
    if (is_lone_cr || text[at] == '\n') weight *= kLineDigestBase;
  }
  return endings;
}

void LineEndings::append(const LineEndings& next, std::uint64_t lines_before) {
  lone_crs += next.lone_crs;
  line_feeds += next.line_feeds;
  if (next.lone_crs != 0) digest += next.digest * weight_of_line(lines_before);
}

}  // namespace lmprep
