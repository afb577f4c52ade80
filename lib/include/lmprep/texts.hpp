// Texts that a program gives a job in place of files.
#pragma once

#include <functional>
#include <string>

/// Apache Arrow's C stream interface, as `arrow/c/abi.h` declares it. lmprep needs no Arrow library for it.
struct ArrowArrayStream;

namespace lmprep {

/// Set one member. The job uses it on threads of its own, one call at a time. If a callback throws, that
/// exception comes out of the job, and nothing is published.
///
/// A stream's columns are chosen by `json_keys`, as a file's are. Plain strings count as the column `text`.
struct Texts {
  /// Sets `text` to the next one in UTF-8, or returns false at the end.
  std::function<bool(std::string& text)> next = {};
  /// The job moves it out, and releases it. If the job fails before that, it is still the caller's.
  ArrowArrayStream* stream = nullptr;
  /// Makes `out` a new stream of the same rows, in the same order, each time. A pair needs this, since each
  /// side takes a pass.
  std::function<void(ArrowArrayStream* out)> open_stream = {};

  explicit operator bool() const { return next || stream != nullptr || open_stream; }
};

}  // namespace lmprep
