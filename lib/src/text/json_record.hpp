#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

/// Reads the texts of one JSON Lines record at a time. Its errors carry no path or line.
class JsonRecordReader {
 public:
  /// A key with dots that a record lacks is a path through nested objects.
  explicit JsonRecordReader(std::vector<std::string> keys);
  ~JsonRecordReader();

  /// For each key its string, or the strings of its list; valid until the next call. `record` is
  /// part of a Buffer, whose padding may be read.
  const std::vector<std::vector<std::string_view>>& read(std::string_view record);

 private:
  struct Parser;

  std::vector<std::string> keys_;
  std::vector<std::vector<std::string_view>> texts_;
  std::unique_ptr<Parser> parser_;
};

/// Where UTF-8 is only checked, this is many times as fast as is_utf8() on long texts.
bool is_long_utf8(std::string_view text);

}  // namespace lmprep
