// What all callers of ICU need.
#pragma once

#include <fmt/core.h>
#include <unicode/bytestream.h>
#include <unicode/stringpiece.h>

#include <new>
#include <string_view>

#include "base/buffer.hpp"
#include "lmprep/error.hpp"

namespace lmprep {

inline void check_icu(UErrorCode status) {
  if (status == U_MEMORY_ALLOCATION_ERROR) throw std::bad_alloc();
  if (U_FAILURE(status) != 0)
    throw Error(ErrorKind::data, fmt::format("ICU failed: {}", u_errorName(status)));
}

class BufferSink : public icu::ByteSink {
 public:
  explicit BufferSink(Buffer<char>& out) : out_(out) {}
  void Append(const char* bytes, std::int32_t size) override {
    out_.append({bytes, static_cast<std::size_t>(size)});
  }

 private:
  Buffer<char>& out_;
};

inline icu::StringPiece piece_of(std::string_view text) {
  return {text.data(), static_cast<std::int32_t>(text.size())};
}

}  // namespace lmprep
