#include "tokenizer/splitters/space_marks.hpp"

namespace lmprep {
namespace {

using BlockBits = std::array<std::uint64_t, 64>;
constexpr std::size_t kMarkedBlockBytes = 64 * BlockBits().size();

void match_one_byte(std::string_view block, char byte, BlockBits& bits, const EncoderOptions& options) {
  const ByteRange alone{static_cast<std::uint8_t>(byte), static_cast<std::uint8_t>(byte)};
  match_bytes(options.kernel, block, {&alone, 1}, bits.data());
}

}  // namespace

void append_with_marks(std::string_view text, BlankRuns runs, Appender& out, const EncoderOptions& options) {
  constexpr std::size_t kUsualWord = 32;
  BlockBits blanks;
  std::uint64_t blank_before = 0;
  for (std::size_t begin = 0; begin < text.size(); begin += kMarkedBlockBytes) {
    throw_if_stopped(options.stop);
    const std::string_view block = text.substr(begin, kMarkedBlockBytes);
    match_one_byte(block, ' ', blanks, options);
    char* end = out.room_for(kSpaceMark.size() * block.size());
    const char* copied = block.data();
    for (std::size_t word = 0; 64 * word < block.size(); ++word) {
      const std::uint64_t after_blank = blanks[word] << 1 | blank_before;
      const std::uint64_t dropped = runs == BlankRuns::thinned ? after_blank : 0;
      blank_before = blanks[word] >> 63;
      for (std::uint64_t bits = blanks[word]; bits != 0; bits &= bits - 1) {
        const char* const blank = block.data() + 64 * word + std::countr_zero(bits);
        const auto size = static_cast<std::size_t>(blank - copied);
        std::memcpy(end, copied, kUsualWord);  // the surplus is overwritten
        if (size > kUsualWord) [[unlikely]]
          std::memcpy(end, copied, size);
        std::memcpy(end + size, kSpaceMark.data(), kSpaceMark.size());
        end += size + ((bits & -bits & dropped) != 0 ? 0 : kSpaceMark.size());
        copied = blank + 1;
      }
    }
    out.end_at(std::copy(copied, block.data() + block.size(), end));
  }
}

void cut_before_marks(const MarkedText& text, const ByteSet& joined, PieceStarts& starts,
                      const EncoderOptions& options) {
  std::array<BlockBits, kSpaceMark.size()> mark_bytes;
  BlockBits joined_bytes;
  std::uint64_t joined_before = 0;
  for (std::size_t begin = 0; begin < text.bytes.size(); begin += kMarkedBlockBytes) {
    throw_if_stopped(options.stop);
    const std::string_view block = text.view().substr(begin, kMarkedBlockBytes);
    for (std::size_t i = 0; i < kSpaceMark.size(); ++i)
      match_one_byte({block.data() + i, block.size()}, kSpaceMark[i], mark_bytes[i], options);
    match_bytes(options.kernel, block, joined, joined_bytes.data());
    for (std::size_t word = 0; 64 * word < block.size(); ++word) {
      const std::uint64_t marks = mark_bytes[0][word] & mark_bytes[1][word] & mark_bytes[2][word];
      starts.words()[begin / 64 + word] |= marks & ~(joined_bytes[word] << 1 | joined_before);
      joined_before = joined_bytes[word] >> 63;
    }
  }
}

}  // namespace lmprep
