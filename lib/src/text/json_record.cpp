#include "text/json_record.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <optional>

#include "base/buffer.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "text/json_syntax.hpp"

namespace lmprep {
namespace {

namespace dom = simdjson::dom;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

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

KeyValue value_of_element(dom::element value) {
  switch (value.type()) {
    case dom::element_type::INT64:
      return KeyValue::of_number(value.get_int64().value_unsafe());
    case dom::element_type::UINT64:
      return KeyValue::of_number(value.get_uint64().value_unsafe());
    case dom::element_type::DOUBLE:
      return KeyValue::of_number(value.get_double().value_unsafe());
    case dom::element_type::STRING:
      return KeyValue::of_string(value.get_string().value_unsafe());
    case dom::element_type::BOOL:
      return KeyValue::of_boolean(value.get_bool().value_unsafe());
    case dom::element_type::NULL_VALUE:
      return {KeyValue::Kind::null};
    default:
      return KeyValue::of_other(value.is_array() ? "a list" : "an object");
  }
}

/// The members of a null are null, as those of a table's struct are.
KeyValue value_under(dom::element record, std::string_view path) {
  if (const auto value = find_member(record, path)) return value_of_element(*value);
  for (std::size_t dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.', dot + 1)) {
    const auto outer = find_member(record, path.substr(0, dot));
    if (!outer) break;
    if (outer->is_null()) return {KeyValue::Kind::null};
  }
  return {KeyValue::Kind::absent};
}

void take_all_strings(dom::element value, std::vector<std::string_view>& texts) {
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) texts.push_back(text);
  if (dom::array list; value.get(list) == simdjson::SUCCESS) {
    for (const dom::element item : list) take_all_strings(item, texts);
  }
  if (dom::object object; value.get(object) == simdjson::SUCCESS) {
    for (const dom::key_value_pair member : object) take_all_strings(member.value, texts);
  }
}

// Numbers are not shown, since simplify_json() may have changed them.
std::string describe_json_value(dom::element value) {
  if (value.is_number()) return "a number or NaN";
  if (value.is_array()) return "a list within its list";
  if (dom::object object; value.get(object) == simdjson::SUCCESS)
    return object.size() == 0 ? "an empty object" : "an object with the key " + excerpt(object.begin().key());
  return excerpt(simdjson::minify(value));
}

bool is_chat_message(dom::element value) {
  return find_member(value, "role").has_value() || find_member(value, "from").has_value();
}

bool has_chat_messages(dom::object record) {
  for (const dom::key_value_pair member : record) {
    dom::element first;
    if (member.value.at(0).get(first) == simdjson::SUCCESS && is_chat_message(first)) return true;
  }
  return false;
}

std::string list_keys(dom::object record) {
  std::vector<std::string> keys;
  for (const dom::key_value_pair member : record) keys.push_back(excerpt(member.key));
  return keys.empty() ? "none" : list_some(keys, 40);
}

std::string_view string_of(dom::element value, const std::string& key) {
  std::string_view text;
  if (value.get(text) == simdjson::SUCCESS) return text;
  if (is_chat_message(value))
    throw Error(ErrorKind::data, fmt::format("{} holds messages; {}", excerpt(key), kChatAdvice));
  throw Error(ErrorKind::data, fmt::format("{} must be a string or a list of strings, but holds {}",
                                           excerpt(key), describe_json_value(value)));
}

}  // namespace

struct JsonRecordReader::Parser {
  /// Returns whether `padded` is one object, which is then the root.
  bool parse(std::string_view padded) {
    code = parser.parse(padded.data(), padded.size(), false).get(root);
    if (code == simdjson::MEMALLOC) throw std::bad_alloc();
    return code == simdjson::SUCCESS && root.is_object();
  }

  dom::parser parser;
  dom::element root;
  simdjson::error_code code = simdjson::SUCCESS;
};

JsonRecordReader::JsonRecordReader(std::vector<std::string> keys, InvalidText errors, std::string keys_flag)
    : keys_(std::move(keys)),
      errors_(errors),
      keys_flag_(std::move(keys_flag)),
      texts_(std::max<std::size_t>(keys_.size(), 1)),
      parser_(std::make_unique<Parser>()) {}

JsonRecordReader::~JsonRecordReader() = default;

const std::vector<std::vector<std::string_view>>& JsonRecordReader::read(std::string_view record) {
  replaced_ = 0;
  if (parser_->parse(record)) {
    take_texts();
  } else {
    read_as_python_does(without_byte_order_marks(record));
  }
  return texts_;
}

const std::vector<KeyValue>& JsonRecordReader::read_values(std::string_view record) {
  if (parser_->parse(record)) {
    take_values();
    return values_;
  }
  // simdjson refuses NaN and integers beyond 64 bits, so it is given each number's index instead.
  record = without_byte_order_marks(record);
  const SimplerJson simpler = parse_simplified(record, "\\uFFFD");
  std::string indexed = with_numbers_indexed(record, simpler);
  indexed.reserve(indexed.size() + kPadding);
  parser_->parse(indexed);
  take_values();
  for (KeyValue& value : values_) {
    if (value.kind != KeyValue::Kind::number) continue;
    value.number = read_number(simpler.numbers.at(static_cast<std::size_t>(value.number))).value_or(0);
  }
  return values_;
}

void JsonRecordReader::make_strict(std::string& record) {
  record.reserve(record.size() + kPadding);
  if (!parser_->parse(record)) record = with_strict_numbers(record, parse_simplified(record, "\\uFFFD"));
}

void JsonRecordReader::take_values() {
  values_.clear();
  for (const std::string& key : keys_) values_.push_back(value_under(parser_->root, key));
}

SimplerJson JsonRecordReader::parse_simplified(std::string_view record, std::string_view stand_in) {
  SimplerJson simpler = simplify_json(record, stand_in);
  simpler.text.reserve(simpler.text.size() + kPadding);
  if (parser_->parse(simpler.text)) return simpler;
  if (parser_->code != simdjson::DEPTH_ERROR) throw invalid_json_error(record, simpler);
  throw Error(ErrorKind::data,
              "the record is nested too deeply: no value may lie within 1,024 or more objects and lists");
}

// Only the lone surrogates in the texts that are read matter. To find those, the record is read with two
// stand-ins whose UTF-8 differs in one byte: the texts then differ in one byte for each.
void JsonRecordReader::read_as_python_does(std::string_view record) {
  const auto read_with = [&](std::string_view stand_in) {
    const std::size_t lone_surrogates = parse_simplified(record, stand_in).lone_surrogates;
    take_texts();
    return lone_surrogates;
  };
  if (read_with("\\uFFFC") == 0) return;
  const std::string other = joined_texts();
  read_with("\\uFFFD");
  const std::string mended = joined_texts();
  for (std::size_t i = 0; i < std::min(mended.size(), other.size()); ++i)
    replaced_ += mended[i] != other[i] ? 1 : 0;
  if (replaced_ == 0 || errors_ == InvalidText::replace) return;
  throw Error(ErrorKind::data,
              "the text holds a lone surrogate, which is half of a character; pass --errors replace to put "
              "U+FFFD for it");
}

std::string JsonRecordReader::joined_texts() const {
  std::string joined;
  for (const std::vector<std::string_view>& texts : texts_) {
    for (const std::string_view text : texts) joined += text;
  }
  return joined;
}

void JsonRecordReader::take_texts() {
  if (keys_.empty()) {
    texts_[0].clear();
    return take_all_strings(parser_->root, texts_[0]);
  }
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const auto value = find_member(parser_->root, keys_[i]);
    if (!value && has_chat_messages(parser_->root.get_object().value_unsafe()))
      throw Error(ErrorKind::data, fmt::format("the record has no key {}, but has messages; {}",
                                               excerpt(keys_[i]), kChatAdvice));
    if (!value)
      throw Error(ErrorKind::data,
                  fmt::format("the record has no key {}; choose with {} among {}", excerpt(keys_[i]),
                              keys_flag_.empty() ? "--json-keys" : keys_flag_,
                              list_keys(parser_->root.get_object().value_unsafe())));
    texts_[i].clear();
    if (dom::array list; value->get(list) == simdjson::SUCCESS) {
      for (const dom::element item : list) texts_[i].push_back(string_of(item, keys_[i]));
    } else {
      texts_[i].push_back(string_of(*value, keys_[i]));
    }
  }
}

}  // namespace lmprep
