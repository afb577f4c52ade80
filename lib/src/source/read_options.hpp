#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "lmprep/text.hpp"

namespace lmprep {

class Condition;

/// What one worker must see whole, so that no chunk may end within it.
struct Unit {
  enum class Kind { word, line, file };

  Kind kind = Kind::line;
  std::size_t longest = 0;  ///< In bytes of UTF-8.
  std::string too_long;     ///< The message for a longer one.
};

/// How an input's bytes become chunks of clean text.
struct ReadOptions {
  TextOptions text;
  Unit unit;
  bool exact_fairseq = false;
  /// Its lines match those of another text, so none may be dropped.
  bool lines_are_paired = false;
  /// Another tool has numbered its words, and may have split them otherwise.
  bool words_are_aligned = false;
  /// It is read as plain lines by default and not by choice, so JSON Lines may be there by mistake.
  bool doubts_json = false;
  /// For messages: the flag that makes it a choice.
  std::string plain_text_flag = "--input-format lines";
  /// For messages: whether `--errors skip` leaves out records, or else lines.
  bool skips_records = false;
  /// What is read of a table. Without any, tables are refused.
  std::vector<std::string> columns = {"text"};
  /// These are as in RecordOptions.
  bool whole_records = false;
  std::string keys_flag = {};
  std::shared_ptr<const Condition> where = nullptr;
};

}  // namespace lmprep
