#include "io/compression/frames.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "io/compression/codecs.hpp"
#include "io/compression/decompress.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kLongestFrame = 256 * kMiB;
constexpr std::string_view kZstdMagic = "\x28\xB5\x2F\xFD";

/// Enough for any header here. Past the file's end, the bytes are zeros.
std::string header_at(const FileRange& file, std::uint64_t offset) {
  std::string bytes(kBgzfHeaderBytes, '\0');
  if (offset < file.size())
    file.read_at(offset, {bytes.data(), std::min<std::uint64_t>(bytes.size(), file.size() - offset)});
  return bytes;
}

bool is_skippable_frame(std::string_view header) {
  return (load<std::uint32_t>(header.data()) & ~0xFU) == 0x184D2A50;
}

// RFC 8878, section 3.1.1. zstd's own function for this wants the whole frame in memory.
std::optional<std::uint64_t> end_of_zstd_frame(const FileRange& file, std::uint64_t begin,
                                               unsigned descriptor) {
  constexpr std::array<unsigned, 4> kDictionaryIdBytes = {0, 1, 2, 4};
  constexpr std::array<unsigned, 4> kContentSizeBytes = {0, 2, 4, 8};
  const bool is_single_segment = (descriptor & 0x20) != 0;
  const bool has_checksum = (descriptor & 0x04) != 0;
  const unsigned size_bytes = kContentSizeBytes[descriptor >> 6];
  const unsigned window_and_size_bytes = is_single_segment ? std::max(size_bytes, 1U) : 1 + size_bytes;
  std::uint64_t at =
      begin + kZstdMagic.size() + 1 + window_and_size_bytes + kDictionaryIdBytes[descriptor & 3];
  while (at < std::min(file.size(), begin + kLongestFrame)) {
    const std::uint32_t block = load<std::uint32_t>(header_at(file, at).data()) & 0xFFFFFF;
    const unsigned type = block >> 1 & 3;
    // A header of zeros is valid, but no encoder writes it, and a hole would be walked three bytes at a time.
    if (block == 0 || type == 3 || block >> 3 > 128 * kKiB) return std::nullopt;
    const bool is_run_of_one_byte = type == 1;
    at += 3 + (is_run_of_one_byte ? 1 : block >> 3);
    if ((block & 1) != 0) return at + (has_checksum ? 4 : 0);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> end_of_frame(const FileRange& file, std::uint64_t begin) {
  const std::string header = header_at(file, begin);
  if (header.starts_with(kZstdMagic))
    return end_of_zstd_frame(file, begin, static_cast<unsigned char>(header[4]));
  if (!is_bgzf_block(header)) return std::nullopt;
  return begin + load<std::uint16_t>(&header[16]) + 1;
}

/// Whether a frame starts here that leads exactly to the next one, or to the file's end.
bool is_frame(const FileRange& file, std::uint64_t begin, std::string_view magic) {
  const auto end = end_of_frame(file, begin);
  if (!end) return false;
  const std::string next = header_at(file, *end);
  return *end == file.size() || next.starts_with(magic) || is_skippable_frame(next);
}

class FramePortion : public ByteStream {
 public:
  FramePortion(const FileRange& file, const Portion& portion, const std::string& name,
               const std::stop_token& stop)
      : own_(decode_layer(stream_range(file.part(portion.begin, portion.end - portion.begin), stop), name,
                          portion.end == file.size())),
        after_(stream_range(file.part(portion.end, file.size() - portion.end), stop)),
        name_(name),
        state_(portion.begin == 0 ? State::in_own_frames : State::before_first_line) {}

  std::size_t read_some(std::span<char> out) override {
    if (state_ == State::before_first_line) state_ = skip_line() ? State::in_own_frames : State::ended;
    if (state_ == State::in_own_frames) {
      if (const std::size_t got = own_->read(out); got != 0) return got;
      leave_own_frames();
    }
    return state_ == State::in_last_line ? read_last_line(out) : 0;
  }
  std::uint64_t stored_bytes_read() const override {
    return own_ ? own_->source().stored_bytes_read() : own_bytes_;
  }

 private:
  enum class State { before_first_line, in_own_frames, in_last_line, ended };

  /// Returns false if no line ends in these frames, so that an earlier portion runs through them.
  bool skip_line() {
    for (std::string_view block = own_->next_block(); !block.empty(); block = own_->next_block()) {
      const std::size_t line_feed = block.find('\n');
      own_->consume(line_feed == std::string_view::npos ? block.size() : line_feed + 1);
      if (line_feed != std::string_view::npos) return true;
    }
    return false;
  }

  void leave_own_frames() {
    own_bytes_ = stored_bytes_read();
    own_.reset();  // frees its window for the next decoder
    state_ = after_.peek(1).empty() ? State::ended : State::in_last_line;
    if (state_ == State::in_last_line) after_ = decode_layer(std::move(after_), name_, true);
  }

  std::size_t read_last_line(std::span<char> out) {
    std::string_view block = after_.next_block().substr(0, out.size());
    if (const std::size_t line_feed = block.find('\n'); line_feed != std::string_view::npos) {
      block = block.substr(0, line_feed + 1);
      state_ = State::ended;
    }
    after_.consume(block.size());
    return block.copy(out.data(), block.size());
  }

  std::optional<BufferedStream> own_;
  BufferedStream after_;
  std::string name_;
  State state_;
  std::uint64_t own_bytes_ = 0;
};

std::string_view frame_magic(const FileRange& file) {
  return header_at(file, 0).starts_with(kBgzfMagic) ? kBgzfMagic : kZstdMagic;
}

}  // namespace

bool has_frames(const FileRange& file, const std::string& name, const std::stop_token& stop) {
  const std::string header = header_at(file, 0);
  const std::uint64_t first =
      is_skippable_frame(header) ? std::uint64_t{8} + load<std::uint32_t>(&header[4]) : 0;
  if (end_of_frame(file, first).value_or(UINT64_MAX) >= file.size()) return false;
  BufferedStream content = decode_layer(stream_range(file, stop), name, true);
  return !is_compressed(content);
}

std::optional<std::uint64_t> find_frame(const FileRange& file, std::uint64_t begin, std::uint64_t end,
                                        const std::stop_token& stop) {
  constexpr std::size_t kBlock = 64 * kKiB;
  const std::string_view magic = frame_magic(file);
  end = std::min({end, file.size(), begin + kLongestFrame});
  std::string block;
  for (std::uint64_t offset = begin; offset < end; offset += kBlock) {
    throw_if_stopped(stop);
    const std::uint64_t starts = std::min<std::uint64_t>(kBlock, end - offset);
    block.resize(std::min(starts + magic.size() - 1, file.size() - offset));
    file.read_at(offset, block);
    for (std::size_t at = block.find(magic); at != std::string::npos; at = block.find(magic, at + 1)) {
      if (is_frame(file, offset + at, magic)) return offset + at;
    }
  }
  return std::nullopt;
}

BufferedStream lines_in_frames(const FileRange& file, const Portion& portion, const std::string& name,
                               const std::stop_token& stop) {
  return BufferedStream(std::make_unique<FramePortion>(file, portion, name, stop));
}

}  // namespace lmprep
