#pragma once

#include <memory>
#include <string_view>

#include "base/buffer.hpp"
#include "lmprep/text.hpp"

namespace lmprep {

/// Brings UTF-8 into a normal form. Thread-safe.
class Normalizer {
 public:
  /// Hugging Face's tokenizers normalize by Unicode 9, and leave newer characters alone.
  enum class Repertoire { all, unicode_9 };

  /// `form` is not `none`.
  Normalizer(Normalization form, Repertoire repertoire);

  /// A quick test. If it fails, the text may be normal all the same.
  bool is_surely_normal(std::string_view text) const;
  void append(std::string_view text, Buffer<char>& out) const;

 private:
  struct Icu;
  std::shared_ptr<const Icu> icu_;
  /// No character whose bytes are all below this one changes, or changes another.
  unsigned char first_unstable_byte_;
};

}  // namespace lmprep
