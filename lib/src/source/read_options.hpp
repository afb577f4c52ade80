#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "lmprep/text.hpp"
#include "source/forms.hpp"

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
  Unit unit;  ///< Of plain text.
  bool exact_fairseq = false;
  /// Its lines match those of another text, so none may be dropped.
  bool lines_are_paired = false;
  /// Another tool has numbered its words, and may have split them otherwise.
  bool words_are_aligned = false;
  FormatChoice format = {};
  /// In bytes of UTF-8.
  std::size_t longest_record = 0;
  /// Whether a record may be dropped although lines are paired, because the other side drops it too.
  bool sides_skip_alike = false;
  /// Whether the user has chosen `columns`, so that plain text is a mistake.
  bool needs_columns = false;
  /// Set by the reader of a CSV or a TSV, whose strings may stand for numbers.
  bool has_cells = false;
  /// For messages: whether `--errors skip` leaves out records, or else lines.
  bool skips_records = false;
  /// What is read of a table. Without any, Parquet and Arrow are refused, and all of a CSV is read.
  std::vector<std::string> columns = {"text"};
  /// These are as in RecordOptions.
  bool whole_records = false;
  std::string keys_flag = {};
  std::shared_ptr<const Condition> where = nullptr;
  std::vector<std::string> kept_keys = {};
};

}  // namespace lmprep
