// The BPE of subword-nmt and fastBPE, which cuts each word into units and marks all but the last with `@@`.
#pragma once

#include <string>
#include <string_view>

#include "tokenizer/codes/words.hpp"
#include "tokenizer/models/merge_table.hpp"
#include "tokenizer/models/merger.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// Whether a file begins as codes do, and as no tokenizer's file does.
bool is_codes_file(std::string_view content);

/// A list of merges. Symbols are equal by their text, however they were made. Thread-safe.
class Codes {
 public:
  /// Throws, with the line, for a file that is no codes.
  explicit Codes(const ModelFile& file);

 private:
  friend class WordSegmenter;
  struct Parsed;

  explicit Codes(Parsed parsed);

  TokenList symbols_;
  MergeTable merges_;
  /// In version 0.1, `</w>` is a symbol of its own. Later it is part of the last letter.
  bool end_stands_alone_;
};

/// One worker's use of codes, which must outlive it.
class WordSegmenter {
 public:
  WordSegmenter(const Codes& codes, const EncoderOptions& options) : codes_(codes), merger_(options) {}

  /// Appends the units of a word, with `@@ ` between them. The word is valid UTF-8, and not empty.
  void append_word(std::string_view word, std::string& out);
  /// The same for a line without its end. Its inner runs of spaces become one, and the outer ones stay.
  void append_line(std::string_view line, std::string& out);

 private:
  const Codes& codes_;
  Merger merger_;
  Buffer<char> letter_;
};

}  // namespace lmprep
