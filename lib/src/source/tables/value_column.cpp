#include "source/tables/value_column.hpp"

#include <cmath>

#include "base/strings.hpp"
#include "source/tables/arrow_slots.hpp"
#include "source/tables/json_scalars.hpp"

namespace lmprep {
namespace {

KeyValue sample_of_format(std::string_view format) {
  const auto is_among = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format) != std::string_view::npos;
  };
  if (format == "n") return {KeyValue::Kind::null};
  if (format == "b") return KeyValue::of_boolean(false);
  if (is_among("uUzZ") || format == "vu" || format == "vz") return KeyValue::of_string("");
  if (is_among("cCsSiIlLefg") || format.starts_with("d:"))
    return {.kind = KeyValue::Kind::number, .is_float32 = format == "f"};
  if (format == "+s" || format == "+m") return KeyValue::of_other("an object");
  if (format.starts_with('+')) return KeyValue::of_other("a list or another nested value");
  return KeyValue::of_other(format.starts_with('t') ? "a date or a time" : "bytes of a fixed size");
}

}  // namespace

ValueColumn::ValueColumn(const ArrowSchema& table, const std::string& key, const ReadOptions& options)
    : is_whole_record_(options.whole_records && table.n_children == 0),
      column_(table, is_whole_record_ ? "text" : key, {.keys_flag = "--where"}) {
  const ArrowSchema* field = &table;
  for (const int child : path()) field = field->children[child];
  if (field->dictionary != nullptr) {
    code_format_ = field->format[0];
    field = field->dictionary;
  }
  format_ = field->format;
  if (!is_in_json()) sample_ = sample_of_format(format_);
  if (options.has_cells) sample_.kind = KeyValue::Kind::cell;
  if (format_.starts_with("d:")) {
    const std::vector<std::string> parts = split_at(format_, ',');  // the precision, the scale, and the bits
    decimal_ = {std::stoi(parts.at(1)), parts.size() > 2 ? std::stoi(parts[2]) : Decimal().bits};
  }
}

void ValueColumn::make_json_record(const ArrowArray& batch, std::int64_t row, std::string& out) const {
  if (is_whole_record_) {
    std::vector<std::string_view> texts;
    column_.append_texts(batch, row, texts);
    out = texts.at(0);
    return;
  }
  out = "{";
  column_.append_json_member(batch, row, out);
  out += '}';
}

KeyValue ValueColumn::value(const ArrowArray& batch, std::int64_t row) const {
  constexpr KeyValue kNullValue{KeyValue::Kind::null};
  if (sample_.kind == KeyValue::Kind::null || sample_.kind == KeyValue::Kind::other) return sample_;
  const ArrowArray* array = column_.descend(batch, row);
  if (array == nullptr) return kNullValue;
  std::int64_t slot = array->offset + row;
  if (code_format_ && !is_null_slot(*array, slot)) {
    slot = array->dictionary->offset + code_in(*array, *code_format_, slot);
    array = array->dictionary;
  }
  if (is_null_slot(*array, slot)) return kNullValue;

  KeyValue value = sample_;
  if (value.kind == KeyValue::Kind::boolean || value.kind == KeyValue::Kind::number) {
    value.number = number_in(*array, slot);
  } else {
    value.text = text_in(*array, slot);
  }
  return value;
}

KeyValue::Number ValueColumn::number_in(const ArrowArray& array, std::int64_t slot) const {
  switch (format_[0]) {
    case 'b':
      return value_in<std::uint8_t>(array, 1, slot / 8) >> (slot % 8) & 1;
    case 'c':
      return value_in<std::int8_t>(array, 1, slot);
    case 's':
      return value_in<std::int16_t>(array, 1, slot);
    case 'i':
      return value_in<std::int32_t>(array, 1, slot);
    case 'l':
      return value_in<std::int64_t>(array, 1, slot);
    case 'e':
      return from_float16(value_in<std::uint16_t>(array, 1, slot));
    case 'f':
      return value_in<float>(array, 1, slot);
    case 'g':
      return value_in<double>(array, 1, slot);
    case 'd':
      return decimal_in(array, slot);
    default:
      return static_cast<std::uint64_t>(code_in(array, format_[0], slot));
  }
}

/// A fraction becomes a double, as it does in a condition, so that a stored 0.1 equals a written one.
KeyValue::Number ValueColumn::decimal_in(const ArrowArray& array, std::int64_t slot) const {
  const Decimal decimal = decimal_.value_or(Decimal());
  const std::int64_t words = decimal.bits / 32;
  const std::int64_t first = slot * words;
  KeyValue::Number digits = value_in<std::int32_t>(array, 1, first + words - 1);
  for (std::int64_t word = words - 2; word >= 0; --word)
    digits = digits * 0x1p32L + value_in<std::uint32_t>(array, 1, first + word);
  const KeyValue::Number number = digits / std::pow(10.0L, decimal.scale);
  return number == std::trunc(number) ? number : static_cast<double>(number);
}

std::string_view ValueColumn::text_in(const ArrowArray& array, std::int64_t slot) const {
  if (format_[0] == 'v') return viewed_string(array, slot);
  const bool is_large = format_[0] == 'U' || format_[0] == 'Z';
  return string_in(array.buffers[2], is_large ? extent_of_slot<std::int64_t>(array, slot)
                                              : extent_of_slot<std::int32_t>(array, slot));
}

}  // namespace lmprep
