#include "dataset/tags/runs.hpp"

namespace lmprep {
namespace {

// The low bits of a run's first number. The others count its rows.
constexpr std::uint64_t kRunHasOtherFile = 1;
constexpr std::uint64_t kRunStaysOnLine = 2;
constexpr std::uint64_t kRunHasMetadata = 4;
constexpr int kRunFlagBits = 3;

void append_leb128(std::uint64_t number, std::string& out) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

std::uint64_t to_zigzag(std::uint64_t difference) { return difference << 1 ^ (0 - (difference >> 63)); }
std::uint64_t from_zigzag(std::uint64_t number) { return number >> 1 ^ (0 - (number & 1)); }

}  // namespace

void RunEncoder::append(const TagRun& run) {
  const bool has_metadata = run.metadata != kNoMetadata;
  std::uint64_t head = run.rows << kRunFlagBits;
  if (run.file != file_) head |= kRunHasOtherFile;
  if (run.step == 0) head |= kRunStaysOnLine;
  if (has_metadata) head |= kRunHasMetadata;
  append_leb128(head, bytes_);
  if (run.file != file_) {
    append_leb128(run.file, bytes_);
    line_ = 0;
  }
  append_leb128(to_zigzag(run.line - line_), bytes_);
  if (has_metadata) {
    append_leb128(run.metadata.size(), bytes_);
    bytes_ += run.metadata;
  }
  file_ = run.file;
  line_ = run.last_line();
}

void RunEncoder::clear() {
  bytes_.clear();
  file_ = line_ = 0;
}

bool RunDecoder::take_number(std::uint64_t& number) {
  number = 0;
  for (int shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

std::optional<TagRun> RunDecoder::next() {
  std::uint64_t head = 0;
  if (!take_number(head) || head >> kRunFlagBits == 0) return std::nullopt;
  if ((head & kRunHasOtherFile) != 0) {
    if (!take_number(file_)) return std::nullopt;
    line_ = 0;
  }
  std::uint64_t difference = 0;
  if (!take_number(difference)) return std::nullopt;
  TagRun run{.file = file_,
             .line = line_ + from_zigzag(difference),
             .rows = head >> kRunFlagBits,
             .step = (head & kRunStaysOnLine) != 0 ? 0U : 1U};
  if ((head & kRunHasMetadata) != 0) {
    std::uint64_t size = 0;
    if (!take_number(size) || size > bytes_.size()) return std::nullopt;
    run.metadata = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
  }
  line_ = run.last_line();
  return run;
}

}  // namespace lmprep
