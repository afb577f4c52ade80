#pragma once

#include <memory>
#include <stop_token>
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

  /// Takes linear time, even for a long run of combining marks.
  void append(std::string_view text, Buffer<char>& out, const std::stop_token& stop = {}) const;

 private:
  class Icu;
  std::shared_ptr<const Icu> icu_;
};

}  // namespace lmprep
