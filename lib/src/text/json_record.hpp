#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/text.hpp"
#include "text/where/value.hpp"

namespace lmprep {

struct SimplerJson;

/// Ends the error of a reader that meets messages.
inline constexpr std::string_view kChatAdvice =
    "chats need their template: use the command 'lmprep-chats' or Python's lmprep.tokenize_chats, which come "
    "with the Python package's extra lmprep[chat]";

/// `cat` leaves each file's byte-order mark at the start of a line.
inline std::string_view without_byte_order_marks(std::string_view record) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  while (record.starts_with(kMark)) record.remove_prefix(kMark.size());
  return record;
}

/// Reads the texts of one JSON Lines record at a time. Its errors carry no path or line.
class JsonRecordReader {
 public:
  /// A key with dots that a record lacks is a path through nested objects. A lone surrogate in a text is an
  /// error, unless `errors` says to replace it. Without keys, all of a record's strings are read as if under
  /// one.
  explicit JsonRecordReader(std::vector<std::string> keys, InvalidText errors = InvalidText::strict,
                            std::string keys_flag = "");
  ~JsonRecordReader();

  /// For each key its string, or the strings of its list; valid until the next call. `record` is
  /// part of a Buffer, whose padding may be read.
  const std::vector<std::vector<std::string_view>>& read(std::string_view record);
  /// In place of read(): for each key its value, whatever that is.
  const std::vector<KeyValue>& read_values(std::string_view record);
  /// Respells what only Python's json accepts: see with_strict_numbers(). A lone surrogate becomes U+FFFD.
  /// Throws if the record is invalid.
  void make_strict(std::string& record);
  /// The lone surrogates that became U+FFFD in the texts of the latest record.
  std::size_t replaced() const { return replaced_; }

 private:
  struct Parser;

  void read_as_python_does(std::string_view record);
  SimplerJson parse_simplified(std::string_view record, std::string_view stand_in);
  void take_texts();
  void take_values();
  std::string joined_texts() const;

  std::vector<std::string> keys_;
  InvalidText errors_;
  std::string keys_flag_;  ///< For messages, if it is not the usual one.
  std::size_t replaced_ = 0;
  std::vector<std::vector<std::string_view>> texts_;
  std::vector<KeyValue> values_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace lmprep
