#include "source/formats/json_array.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "lmprep/error.hpp"
#include "source/documents.hpp"

namespace lmprep {
namespace {

/// Finds an array's records by its quotes, brackets and commas alone. Whether a record is valid is for its
/// parser to say. The text may come in blocks of any size.
class ArraySplitter {
 public:
  explicit ArraySplitter(std::string name) : name_(std::move(name)) {}

  /// Rewrites the next block in place, and returns its new size. Each record becomes a line.
  std::size_t rewrite(std::span<char> block) {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < block.size();) {
      if (place_ != Place::in_record) {
        if (!begins_record(block[at])) ++at;
        continue;
      }
      const std::size_t size = pass_record(block.subspan(at));
      if (kept != at) std::memmove(&block[kept], &block[at], size);
      kept += size;
      at += size;
      record_bytes_ += size;
    }
    return kept;
  }

  void finish() const {
    if (place_ == Place::after_array) return;
    if (place_ == Place::in_record && (depth_ != 0 || in_string_))
      fail_at_record(
          "it does not end; the file is truncated, or the record lacks a bracket or a quotation mark");
    fail("the array does not end, so the file may be truncated; fetch it again");
  }

  void limit_record(std::size_t longest) const {
    if (place_ == Place::in_record && record_bytes_ > longest)
      fail_at_record(record_too_long(longest, "check its brackets"));
  }

  /// Of the latest record that has begun.
  std::uint64_t record() const { return record_; }
  std::uint64_t record_line() const { return record_line_; }

 private:
  enum class Place { before_array, before_first, before_next, in_record, after_array };

  /// For a byte between records, which is used up unless it begins one.
  bool begins_record(char byte) {
    if (byte == '\n') ++line_;
    if (byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n') return false;
    if (place_ == Place::after_array)
      fail("text follows the end of the array; give each array as a file of its own");
    if (place_ == Place::before_array) {
      if (byte != '[') fail("this is no JSON array");
      place_ = Place::before_first;
      return false;
    }
    if (place_ == Place::before_first && byte == ']') {
      place_ = Place::after_array;
      return false;
    }
    if (byte == ',' || byte == ']')
      fail(fmt::format("there is a stray comma after record {}; remove it", record_));
    place_ = Place::in_record;
    ++record_;
    record_line_ = line_;
    record_bytes_ = 0;
    has_closed_ = false;
    return true;
  }

  /// Returns how much of `rest` belongs to the record. The comma or bracket that ends it becomes its LF.
  std::size_t pass_record(std::span<char> rest) {
    std::size_t at = 0;
    while (at < rest.size() && place_ == Place::in_record) {
      if (in_string_) {
        at += pass_string({&rest[at], rest.size() - at});
      } else {
        pass_byte(rest[at++]);
      }
    }
    return at;
  }

  void pass_byte(char& byte) {
    if (byte == '\n') ++line_;
    if (byte == '\n' || byte == '\r') byte = ' ';
    if (byte == '"') in_string_ = true;
    if (depth_ == 0 && (byte == ',' || byte == ']')) {
      place_ = byte == ',' ? Place::before_next : Place::after_array;
      byte = '\n';
    } else if (byte == '{' || byte == '[') {
      if (has_closed_) fail(fmt::format("a comma is missing after record {}", record_));
      ++depth_;
    } else if (byte == '}' || byte == ']') {
      if (depth_ == 0) fail_at_record("it closes a bracket that is not open");
      has_closed_ = --depth_ == 0;
    }
  }

  /// Passes the next quotation mark, or all of `rest`. Nearly all bytes are passed here, by memchr().
  std::size_t pass_string(std::string_view rest) {
    const std::string_view run = rest.substr(0, rest.find('"'));
    if (run.find('\n') != std::string_view::npos || run.find('\r') != std::string_view::npos)
      fail_at_record("a string runs past the end of its line; close it, or write the line end as \\n");
    // Each backslash at the run's end undoes the one before it, which may have ended the last block.
    const std::size_t backslashes = run.size() - (run.find_last_not_of('\\') + 1);
    if (backslashes != run.size()) is_escaped_ = false;
    if (backslashes % 2 == 1) is_escaped_ = !is_escaped_;
    if (run.size() == rest.size()) return run.size();
    in_string_ = std::exchange(is_escaped_, false);
    return run.size() + 1;
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw Error(ErrorKind::data, cause, name_, line_);
  }
  [[noreturn]] void fail_at_record(const std::string& cause) const {
    throw Error(ErrorKind::data, fmt::format("record {}: {}", record_, cause), name_, record_line_);
  }

  std::string name_;
  Place place_ = Place::before_array;
  std::uint64_t line_ = 1;
  std::uint64_t record_ = 0;
  std::uint64_t record_line_ = 0;
  std::uint64_t record_bytes_ = 0;
  std::uint64_t depth_ = 0;  ///< Within the record.
  bool has_closed_ = false;  ///< Whether the record's outermost bracket has.
  bool in_string_ = false;
  bool is_escaped_ = false;  ///< Whether the string's next byte is.
};

class ArrayLines : public ByteStream {
 public:
  ArrayLines(BufferedStream array, std::string name, std::size_t longest)
      : array_(std::move(array)), splitter_(std::move(name)), longest_(longest) {}

  std::size_t read_some(std::span<char> out) override {
    for (std::size_t got = 0; (got = array_.read(out)) != 0;) {
      const std::size_t kept = splitter_.rewrite(out.first(got));
      splitter_.limit_record(longest_);
      if (kept != 0) return kept;
    }
    splitter_.finish();
    return 0;
  }
  std::uint64_t stored_bytes_read() const override { return array_.source().stored_bytes_read(); }

 private:
  BufferedStream array_;
  ArraySplitter splitter_;
  std::size_t longest_;
};

}  // namespace

BufferedStream json_array_as_lines(BufferedStream array, std::string name, std::size_t longest) {
  return BufferedStream(std::make_unique<ArrayLines>(std::move(array), std::move(name), longest));
}

std::uint64_t line_of_array_record(BufferedStream array, std::uint64_t record) {
  ArraySplitter splitter("");
  std::string piece;
  while (splitter.record() < record) {
    const std::string_view block = array.next_block();
    if (block.empty()) return 0;
    // Every record takes a byte or more, so this piece cannot pass the beginning of the wanted one.
    piece = block.substr(0, record - splitter.record());
    array.consume(piece.size());
    splitter.rewrite(piece);
  }
  return splitter.record_line();
}

}  // namespace lmprep
