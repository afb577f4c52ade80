#include "text/json_record.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include "base/buffer.hpp"
#include "base/utf8.hpp"
#include "text/cleaner.hpp"

namespace lmprep {
namespace {

namespace dom = simdjson::dom;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

constexpr std::string_view kSkipAdvice = "pass --errors skip to drop such records";

/// Whether Python's json takes this for a number. It has no bounds, and three names.
bool is_python_number(std::string_view word) {
  if (word == "NaN" || word == "Infinity" || word == "-Infinity") return true;
  const auto skip = [&](std::string_view characters, std::size_t most) {
    const std::size_t count = std::min({word.find_first_not_of(characters), word.size(), most});
    word.remove_prefix(count);
    return count != 0;
  };
  const auto skip_digits = [&] { return skip("0123456789", word.size()); };
  skip("-", 1);
  if (!skip("0", 1) && !skip_digits()) return false;
  if (skip(".", 1) && !skip_digits()) return false;
  if (skip("eE", 1) && (skip("+-", 1), !skip_digits())) return false;
  return word.empty();
}

/// The record with 0 for each number, so that simdjson accepts all that Megatron's reader does.
std::string without_numbers(std::string_view record) {
  std::string out;
  while (!record.empty()) {
    std::size_t size = 1;
    if (record.front() == '"') {
      while (size < record.size() && record[size] != '"') size += record[size] == '\\' ? 2 : 1;
      ++size;
    } else {
      size = std::max<std::size_t>(record.find_first_of("\"{}[]:, \t\r"), 1);
    }
    const std::string_view token = record.substr(0, size);
    out += is_python_number(token) ? "0" : token;
    record.remove_prefix(token.size());
  }
  return out;
}

Error invalid_json_error(std::string_view record, simdjson::error_code code) {
  if (const std::size_t invalid = find_invalid_utf8(record); invalid != std::string_view::npos)
    return invalid_text_error(record, invalid, {});
  const std::string_view content = trim_end(trim_start(record));
  // Reading such a file as plain lines would succeed, and train on its JSON.
  if (content == "[" || content == "{" || content.starts_with("[{")) {
    return {ErrorKind::data,
            fmt::format("{} starts an array or an indented object, but JSON Lines has one object "
                        "a line; jq -c '{}' converts the file",
                        excerpt(record), content == "{" ? "." : ".[]")};
  }
  if (!content.starts_with('{')) {
    return {ErrorKind::data, fmt::format("{} is not a JSON object; for plain text, pass --input-format lines",
                                         excerpt(record))};
  }
  const std::string_view cause = code == simdjson::STRING_ERROR
                                     ? "a string holds a lone surrogate or an invalid escape"
                                 : code == simdjson::DEPTH_ERROR ? "the record is nested too deeply"
                                                                 : "the line is not one valid JSON object";
  return {ErrorKind::data, fmt::format("{}: {}; {}", cause, excerpt(record), kSkipAdvice)};
}

// Of two members with one name, Python keeps the later.
std::optional<dom::element> find_member(dom::element value, std::string_view path) {
  dom::object object;
  if (value.get(object) != simdjson::SUCCESS) return std::nullopt;
  const auto last_named = [&](std::string_view key) {
    std::optional<dom::element> found;
    for (auto member = object.begin(); member != object.end(); ++member) {
      if (member.key_equals(key)) found = member.value();
    }
    return found;
  };
  if (const auto whole = last_named(path)) return whole;
  const std::size_t dot = path.find('.');
  const auto outer = dot != std::string_view::npos ? last_named(path.substr(0, dot)) : std::nullopt;
  return outer ? find_member(*outer, path.substr(dot + 1)) : std::nullopt;
}

std::string_view string_of(dom::element value, const std::string& key) {
  std::string_view text;
  if (value.get(text) == simdjson::SUCCESS) return text;
  throw Error(ErrorKind::data, fmt::format("{} must be a string or a list of strings, but holds {}; {}",
                                           excerpt(key), excerpt(simdjson::minify(value)), kSkipAdvice));
}

}  // namespace

struct JsonRecordReader::Parser : dom::parser {};

JsonRecordReader::JsonRecordReader(std::vector<std::string> keys)
    : keys_(std::move(keys)), texts_(keys_.size()), parser_(std::make_unique<Parser>()) {}

JsonRecordReader::~JsonRecordReader() = default;

const std::vector<std::vector<std::string_view>>& JsonRecordReader::read(std::string_view record) {
  dom::element root;
  simdjson::error_code code = parser_->parse(record.data(), record.size(), false).get(root);
  // Which code a number past simdjson's bounds gets depends on its version.
  if (code != simdjson::SUCCESS && code != simdjson::MEMALLOC) {
    const std::string simpler = without_numbers(record);
    code = parser_->parse(simpler).get(root);
  }
  if (code == simdjson::MEMALLOC) throw std::bad_alloc();
  if (code != simdjson::SUCCESS || !root.is_object()) throw invalid_json_error(record, code);

  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const auto value = find_member(root, keys_[i]);
    if (!value)
      throw Error(ErrorKind::data, fmt::format("the record has no key {}; check --json-keys, or {}",
                                               excerpt(keys_[i]), kSkipAdvice));
    texts_[i].clear();
    if (dom::array list; value->get(list) == simdjson::SUCCESS) {
      for (const dom::element item : list) texts_[i].push_back(string_of(item, keys_[i]));
    } else {
      texts_[i].push_back(string_of(*value, keys_[i]));
    }
  }
  return texts_;
}

bool is_long_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace lmprep
