#include "text/json_syntax.hpp"

#include <fmt/core.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/utf8.hpp"
#include "text/cleaner.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kUnicodeEscapeBytes = 6;

/// Whether Python's json takes this for a number. It has no bounds, and three names.
bool is_python_number(std::string_view word) {
  return word == "NaN" || word == "Infinity" || word == "-Infinity" || is_json_number(word);
}

/// The code unit of the \u escape at `at`, or 0 if there is none.
std::uint32_t escaped_unit(std::string_view text, std::size_t at) {
  const std::string_view escape = text.substr(at, kUnicodeEscapeBytes);
  std::uint32_t unit = 0;
  // Fewer than four hexadecimal digits give no surrogate either.
  if (escape.starts_with("\\u")) std::from_chars(escape.data() + 2, escape.data() + escape.size(), unit, 16);
  return unit;
}

/// Mends the string whose content starts at `at`, and returns where it ends.
std::size_t simplify_string(SimplerJson& json, std::size_t at, std::string_view stand_in) {
  std::string& text = json.text;
  while (at < text.size() && text[at] != '"') {
    if (text[at] != '\\') {
      ++at;
    } else if (const std::uint32_t unit = escaped_unit(text, at); !U16_IS_SURROGATE(unit)) {
      at += 2;
    } else if (U16_IS_LEAD(unit) && U16_IS_TRAIL(escaped_unit(text, at + kUnicodeEscapeBytes))) {
      at += 2 * kUnicodeEscapeBytes;
    } else {
      text.replace(at, kUnicodeEscapeBytes, stand_in);
      ++json.lone_surrogates;
    }
  }
  return at + 1;
}

/// The same for a number, a name or a piece of punctuation.
std::size_t simplify_word(SimplerJson& json, std::string_view record, std::size_t at) {
  std::string& text = json.text;
  const std::size_t end = std::clamp(text.find_first_of("\"{}[]:, \t\r", at), at + 1, text.size());
  if (is_python_number(std::string_view(text).substr(at, end - at))) {
    text.replace(at, end - at, end - at, ' ');
    text[at] = '0';
    json.numbers.push_back(record.substr(at, end - at));
  }
  return end;
}

/// The text from a little before `offset`.
std::string excerpt_around(std::string_view record, std::size_t offset) {
  constexpr std::size_t kBytesBefore = 16;
  std::size_t begin = offset - std::min(offset, kBytesBefore);
  while (begin > 0 && U8_IS_TRAIL(record[begin])) --begin;
  return excerpt(record.substr(begin));
}

// simdjson does not tell where it failed, so a slower parser is asked.
std::string describe_syntax_error(std::string_view record, const SimplerJson& simpler) {
  const auto keep_nothing = [](int /*depth*/, nlohmann::json::parse_event_t /*event*/,
                               nlohmann::json& /*value*/) { return false; };
  std::size_t byte = record.find('\0') + 1;  // which that parser takes for the end
  bool follows_object = false;
  try {
    const nlohmann::json nothing = nlohmann::json::parse(simpler.text, keep_nothing);
  } catch (const nlohmann::json::parse_error& error) {
    byte = error.byte;
    follows_object = std::string_view(error.what()).ends_with("expected end of input");
  } catch (const nlohmann::json::out_of_range&) {
    return excerpt(record);  // a broken word such as 1e999x, for which that parser gives no place
  }
  if (byte == 0) return excerpt(record);
  if (byte > record.size()) return "it ends too soon, after " + excerpt_around(record, record.size());
  return fmt::format("{} at byte {}, in {}", follows_object ? "more follows the object" : "it goes wrong",
                     byte, excerpt_around(record, byte - 1));
}

/// Puts what `spell` gives for each number's index in its place.
template <class Spell>
std::string with_numbers(std::string_view record, const SimplerJson& simpler, Spell spell) {
  std::string text;
  std::size_t copied = 0;
  for (std::size_t index = 0; index < simpler.numbers.size(); ++index) {
    const auto begin = static_cast<std::size_t>(simpler.numbers[index].data() - record.data());
    text.append(simpler.text, copied, begin - copied).append(spell(index));
    copied = begin + simpler.numbers[index].size();
  }
  return text.append(simpler.text, copied);
}

}  // namespace

SimplerJson simplify_json(std::string_view record, std::string_view stand_in) {
  SimplerJson json{std::string(record)};
  for (std::size_t at = 0; at < record.size();)
    at = record[at] == '"' ? simplify_string(json, at + 1, stand_in) : simplify_word(json, record, at);
  return json;
}

std::string with_numbers_indexed(std::string_view record, const SimplerJson& simpler) {
  return with_numbers(record, simpler, [](std::size_t index) { return std::to_string(index); });
}

std::string with_strict_numbers(std::string_view record, const SimplerJson& simpler) {
  return with_numbers(record, simpler, [&](std::size_t index) -> std::string_view {
    const std::string_view number = simpler.numbers[index];
    if (number == "NaN") return "null";
    if (number == "Infinity") return "1e999";
    return number == "-Infinity" ? "-1e999" : number;
  });
}

bool is_json_number(std::string_view word) {
  const auto skip = [&](std::string_view characters, std::size_t most) {
    const std::size_t count = std::min({word.find_first_not_of(characters), word.size(), most});
    word.remove_prefix(count);
    return count != 0;
  };
  const auto skip_digits = [&] { return skip("0123456789", word.size()); };
  skip("-", 1);
  if (!skip("0", 1) && !skip_digits()) return false;
  if (skip(".", 1) && !skip_digits()) return false;
  if (skip("eE", 1)) {
    skip("+-", 1);
    if (!skip_digits()) return false;
  }
  return word.empty();
}

Error invalid_json_error(std::string_view record, const SimplerJson& simpler) {
  if (const std::size_t invalid = find_invalid_utf8(record); invalid != std::string_view::npos)
    return invalid_text_error(record, invalid, {});
  const std::string_view content = trim_end(trim_start(record));
  if (content == "{") {
    return {
        ErrorKind::data,
        "\"{\" starts an indented object, but a file must have one record a line, or one array of records; "
        "jq -c . converts the file, and jq .KEY takes an array out of the object"};
  }
  if (!content.starts_with('{'))
    return {ErrorKind::data, fmt::format("{} is not a JSON object", excerpt(record))};
  return {ErrorKind::data,
          fmt::format("the record is not one valid JSON object: {}", describe_syntax_error(record, simpler))};
}

}  // namespace lmprep
