// If both pieces of a compressed file can be read, they make up the text of the whole.
#include "fuzz.hpp"
#include "io/compression/decompress.hpp"
#include "io/compression/frames.hpp"
#include "support.hpp"

namespace {

std::string drained(lmprep::BufferedStream stream) {
  std::string text;
  for (std::string_view block = stream.next_block(); !block.empty(); block = stream.next_block()) {
    text += block;
    stream.consume(block.size());
    if (text.size() > 1 << 22) throw lmprep::Error(lmprep::ErrorKind::data, "too long to try");
  }
  return text;
}

}  // namespace

void fuzz(std::string_view input) {
  using namespace lmprep;
  static const testing::Scratch scratch;
  const FileRange file(os::File::open(scratch.write("in", input)));
  std::optional<std::string> joined;
  testing::error_of([&] {
    const auto cut =
        has_frames(file, "in", {}) ? find_frame(file, file.size() / 2, file.size(), {}) : std::nullopt;
    if (!cut) return;
    joined = drained(lines_in_frames(file, {0, *cut}, "in", {})) +
             drained(lines_in_frames(file, {*cut, file.size()}, "in", {}));
  });
  if (!joined) return;
  std::string whole;
  const auto error =
      testing::error_of([&] { whole = drained(decode_layer(stream_range(file, {}), "in", true)); });
  expect(error ? joined->size() > 1 << 22 : whole == *joined, "the pieces make up the whole");
}
