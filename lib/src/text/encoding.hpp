#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "text/separators.hpp"

struct UConverter;

namespace lmprep {

struct Encoding {
  std::string name;  ///< ICU's. Empty for UTF-8, which needs no conversion.
  std::size_t mark_bytes = 0;
  /// How to cut it before conversion. Nothing for an encoding with shift states, which is converted in order.
  std::optional<Cuts> cuts = Cuts{};

  /// For messages: what the text was before it reached the chunks as UTF-8.
  std::string converted_from = {};
};

/// Throws if ICU has no such converter.
void check_encoding_name(const std::string& name);

/// A file's encoding, from its first KiB and the name that the user gave, if any. `as_fairseq` keeps
/// a UTF-8 mark as text, and lets UTF-16 without a mark pass for UTF-8. It throws, without a path, rather
/// than guess.
Encoding detect_encoding(std::string_view head, const std::string& declared, bool as_fairseq);

/// Converts to UTF-8. Invalid input becomes the byte 0xFF, so that one later check serves all encodings.
class Transcoder {
 public:
  explicit Transcoder(const std::string& name);

  /// Appends to `out`. After a `last` piece, the next one starts afresh.
  void convert(std::string_view bytes, bool last, Buffer<char>& out);

 private:
  std::unique_ptr<UConverter, void (*)(UConverter*)> converter_;
  Buffer<char16_t> units_;
};

}  // namespace lmprep
