// Most parts of a tokenizer leave most bytes alone. With these they visit only the others.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "base/stop.hpp"
#include "tokenizer/encoding.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {

using ByteSet = std::vector<ByteRange>;

/// `byte` is above all in the set.
inline void add_byte(std::uint8_t byte, ByteSet& set) {
  if (set.empty() || set.back().last + 1 != byte) set.push_back({byte, byte});
  set.back().last = byte;
}

/// The bytes that start a character and for which `holds` is true.
template <class Predicate>
ByteSet first_bytes_where(Predicate holds) {
  ByteSet set;
  for (std::uint8_t byte = 0; byte <= 0xF4; byte = byte == 0x7F ? 0xC2 : byte + 1) {
    if (holds(byte)) add_byte(byte, set);
  }
  return set;
}

/// Calls `visit` with the position of each byte of `text` that is in `set`. The text lies in a Buffer.
template <class Visit>
void for_each_byte_in(const ByteSet& set, std::string_view text, const EncoderOptions& options, Visit visit) {
  std::array<std::uint64_t, 64> words;
  for (std::size_t begin = 0; begin < text.size(); begin += 64 * words.size()) {
    throw_if_stopped(options.stop);
    const std::string_view block = text.substr(begin, 64 * words.size());
    match_bytes(options.kernel, block, set, words.data());
    for (std::size_t word = 0; 64 * word < block.size(); ++word) {
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1)
        visit(begin + 64 * word + static_cast<std::size_t>(std::countr_zero(bits)));
    }
  }
}

/// Appends many short strings to a Buffer, each by one copy of a fixed size. The Buffer's own size is
/// right again once this is gone.
class Appender {
 public:
  explicit Appender(Buffer<char>& out) : out_(out) { make_room(out.size(), 0); }
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender() { out_.resize(size()); }

  /// `text` lies in a Buffer, whose padding is read.
  void append_padded(const char* text, std::size_t count) {
    constexpr std::size_t kShort = 32;
    if (count > kShort || end_ + kShort > limit_) [[unlikely]]
      return append({text, count});
    std::memcpy(end_, text, kShort);
    end_ += count;
  }

  void append(std::string_view text) { end_at(std::ranges::copy(text, room_for(text.size())).out); }

  /// For a loop that keeps the end in a register. The Buffer's padding follows the room.
  char* room_for(std::size_t count) {
    if (end_ + count > limit_) [[unlikely]]
      make_room(size(), count);
    return end_;
  }
  void end_at(char* end) { end_ = end; }

  std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  std::string_view view() const { return {begin_, size()}; }
  void remove_suffix(std::size_t count) { end_ -= count; }

 private:
  void make_room(std::size_t used, std::size_t more) {
    const std::size_t room = used + more + 4 * kKiB;
    out_.resize(used);
    out_.reserve(room);
    begin_ = out_.data();
    end_ = begin_ + used;
    limit_ = begin_ + room;
  }

  Buffer<char>& out_;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

inline Buffer<char> padded_copy(std::string_view text) {
  Buffer<char> copy;
  copy.append(text);
  return copy;
}

}  // namespace lmprep
