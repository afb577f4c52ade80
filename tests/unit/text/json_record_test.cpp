#include "text/json_record.hpp"

#include <doctest/doctest.h>

#include "base/buffer.hpp"
#include "support.hpp"
#include "text/encoding.hpp"

namespace lmprep::testing {
namespace {

/// The record's text, or else the error's.
std::string text_of_record(std::string_view record, InvalidText errors = InvalidText::strict) {
  Buffer<char> padded;
  padded.append(record);
  JsonRecordReader reader({"text"}, errors);
  std::string text;
  const auto error = error_of([&] { text = reader.read({padded.data(), padded.size()}).at(0).at(0); });
  return error ? error->message().text : text;
}

bool record_error_says(std::string_view record, std::string_view words) {
  return text_of_record(record).find(words) != std::string::npos;
}

TEST_CASE("records that Python's json reads are read") {
  CHECK(text_of_record("\xEF\xBB\xBF{\"text\": \"a\"}") == "a");
  CHECK(text_of_record(R"({"n": -Infinity, "m": 1e999, "text": "a"})") == "a");
  CHECK(text_of_record(R"({"title": "\ud83d", "text": "\\ud83d \ud83d\ude00"})") == "\\ud83d \U0001F600");
}

TEST_CASE("a lone surrogate in a text is an error, or is replaced") {
  const std::string_view record = R"({"text": "a\ud83d b\ude00\ufffc"})";
  CHECK(record_error_says(record, "lone surrogate"));
  CHECK(text_of_record(record, InvalidText::replace) == "a\uFFFD b\uFFFD\uFFFC");
}

TEST_CASE("a record's error says what and where") {
  CHECK(record_error_says(R"({"text": NaN})", "NaN"));
  CHECK(record_error_says(R"({"text": "a"}{"text": "b"})", "more follows the object at byte 14"));
  CHECK(record_error_says(R"({"text": "a")", "ends too soon"));
  CHECK(record_error_says(R"({"text": "a", "n": 1e999x})", "not one valid JSON object"));
}

TEST_CASE("values may lie within 1,023 objects and lists") {
  const auto nested = [](std::size_t lists) {
    return R"({"text": "a", "deep": )" + std::string(lists, '[') + "0" + std::string(lists, ']') + "}";
  };
  CHECK(text_of_record(nested(1022)) == "a");
  CHECK(record_error_says(nested(1023), "nested too deeply"));
}

TEST_CASE("an encoding that the file does not show is not guessed") {
  using namespace std::string_view_literals;
  const std::string_view russian = "\x3F\x04\x40\x04\x20\x00\x3C\x04\x38\x04\x0A\x00"sv;
  CHECK_THROWS_AS(detect_encoding(russian, "utf-16", false), Error);
  CHECK_THROWS_AS(detect_encoding(russian, "", false), Error);
  CHECK(detect_encoding(russian, "utf-16le", false).name == "UTF-16LE");
  CHECK(detect_encoding(russian, "utf-8", false).name.empty());
  CHECK(detect_encoding("plain text\n", "", false).name.empty());
}

}  // namespace
}  // namespace lmprep::testing
