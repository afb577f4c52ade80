#include "source/tables/json_values.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "source/tables/json_scalars.hpp"
#include "text/json_string.hpp"

namespace lmprep {
namespace {

/// lmprep/chats.hpp promises this to a renderer.
constexpr std::string_view kOpaqueValue = R"({"lmprep:opaque":null})";

/// So that Python reads a float again, also where it is whole or not finite.
template <class Real>
std::string spell_json_real(Real value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

// Metadata is a count of pairs, and then each key and value after its length.
bool is_json_type(const ArrowSchema& field) {
  const char* metadata = field.metadata;
  if (metadata == nullptr) return false;
  const auto take_number = [&] { return load<std::uint32_t>(std::exchange(metadata, metadata + 4)); };
  const auto take_text = [&] {
    const std::uint32_t size = take_number();
    return std::string_view(std::exchange(metadata, metadata + size), size);
  };
  for (std::uint32_t pairs = take_number(); pairs != 0; --pairs) {
    const std::string_view key = take_text();
    if (take_text() == "arrow.json" && key == "ARROW:extension:name") return true;
  }
  return false;
}

JsonValues::JsonValues(const ArrowSchema& field, Use use)
    : use_(use),
      format_(field.format),
      name_(field.name != nullptr ? field.name : ""),
      is_coded_(field.dictionary != nullptr),
      is_json_(is_json_type(field)) {
  if (is_coded_) {
    inner_.emplace_back(*field.dictionary, use);
    inner_[0].is_json_ |= is_json_;
  }
  for (std::int64_t child = 0; child < field.n_children; ++child)
    inner_.emplace_back(*field.children[child], use);
  if (use == Use::read || has_kept_form()) return;
  throw Error(
      ErrorKind::data,
      fmt::format("--keep cannot store the column {}, since JSON has no form for its type; cast it to "
                  "a string or a number",
                  excerpt(name_)));
}

bool JsonValues::has_kept_form() const {
  if (format_.starts_with('+')) return !format_.starts_with("+u") && format_ != "+r";
  return format_.size() == 1 || format_.starts_with('v') || is_decimal_format(format_) ||
         is_date_format(format_);
}

// Unions and runs have no validity bitmap.
bool JsonValues::is_null(const ArrowArray& array, std::int64_t index) const {
  if (format_.starts_with("+u") || format_ == "+r") return false;
  return format_ == "n" || is_null_slot(array, array.offset + index);
}

void JsonValues::append(const ArrowArray& array, std::int64_t index, std::string& out) const {
  const std::int64_t slot = array.offset + index;
  if (is_null(array, index)) {
    out += "null";
  } else if (is_coded_) {
    inner_[0].append(*array.dictionary, code_in(array, format_[0], slot), out);
  } else if (format_ == "u" || format_ == "z") {
    append_string(string_in(array.buffers[2], extent_of_slot<std::int32_t>(array, slot)), out);
  } else if (format_ == "U" || format_ == "Z") {
    append_string(string_in(array.buffers[2], extent_of_slot<std::int64_t>(array, slot)), out);
  } else if (format_ == "vu" || format_ == "vz") {
    append_string(viewed_string(array, slot), out);
  } else if (format_ == "+s") {
    append_object(array, slot, out);
  } else if (format_ == "+l" || format_ == "+L" || format_ == "+m" || format_.starts_with("+v") ||
             format_.starts_with("+w:")) {
    append_items(array, slot, out);
  } else if (use_ == Use::read || !append_kept_scalar(array, slot, out)) {
    append_scalar(array, slot, out);
  }
}

std::size_t JsonValues::bytes_in(const ArrowArray& array, std::int64_t index) const {
  std::string text;
  append(array, index, text);
  return text.size();
}

void JsonValues::append_string(std::string_view text, std::string& out) const {
  if (use_ == Use::kept_cells) return append_cell(text, out);
  if (!is_json_) return append_json_string(text, out);
  out += text;
}

void JsonValues::append_object(const ArrowArray& array, std::int64_t slot, std::string& out) const {
  out += '{';
  const std::size_t start = out.size();
  for (std::size_t member = 0; member < inner_.size(); ++member) {
    if (inner_[member].is_null(*array.children[member], slot)) continue;
    if (out.size() != start) out += ',';
    append_json_string(inner_[member].name_, out);
    out += ':';
    inner_[member].append(*array.children[member], slot, out);
  }
  out += '}';
}

SlotExtent JsonValues::items_of(const ArrowArray& array, std::int64_t slot) const {
  if (format_ == "+l" || format_ == "+m") return extent_of_slot<std::int32_t>(array, slot);
  if (format_ == "+L") return extent_of_slot<std::int64_t>(array, slot);
  if (format_ == "+vl") return extent_of_view<std::int32_t>(array, slot);
  if (format_ == "+vL") return extent_of_view<std::int64_t>(array, slot);
  const std::int64_t length = std::atoll(format_.c_str() + 3);
  return {slot * length, (slot + 1) * length};
}

void JsonValues::append_items(const ArrowArray& array, std::int64_t slot, std::string& out) const {
  const SlotExtent items = items_of(array, slot);
  const bool is_map = format_ == "+m";
  const ArrowArray& entries = *array.children[0];
  out += is_map ? '{' : '[';
  for (std::int64_t item = items.begin; item < items.end; ++item) {
    if (item != items.begin) out += ',';
    if (!is_map) {
      inner_[0].append(entries, item, out);
      continue;
    }
    inner_[0].inner_[0].append_map_key(*entries.children[0], entries.offset + item, out);
    out += ':';
    inner_[0].inner_[1].append(*entries.children[1], entries.offset + item, out);
  }
  out += is_map ? '}' : ']';
}

void JsonValues::append_map_key(const ArrowArray& keys, std::int64_t index, std::string& out) const {
  std::string key;
  append(keys, index, key);
  if (use_ != Use::read && !key.starts_with('"')) return append_json_string(key, out);
  out += key;
}

bool JsonValues::append_kept_scalar(const ArrowArray& array, std::int64_t slot, std::string& out) const {
  if (format_ == "f") {
    out += spell_json_real(value_in<float>(array, 1, slot));  // 0.7, and not 0.699999988079071
  } else if (format_ == "e") {
    out += spell_json_real(from_float16(value_in<std::uint16_t>(array, 1, slot)));
  } else if (is_decimal_format(format_)) {
    append_decimal(format_, array, slot, out);
  } else if (is_date_format(format_)) {
    append_date(format_, array, slot, out);
  } else {
    return false;
  }
  return true;
}

void JsonValues::append_scalar(const ArrowArray& array, std::int64_t slot, std::string& out) const {
  const auto integer = [&]<class Integer>(Integer /*type*/) {
    out += std::to_string(value_in<Integer>(array, 1, slot));
  };
  switch (format_.size() == 1 ? format_[0] : '?') {
    case 'b':
      out += (value_in<std::uint8_t>(array, 1, slot / 8) >> (slot % 8) & 1) != 0 ? "true" : "false";
      return;
    case 'c':
      return integer(std::int8_t{});
    case 's':
      return integer(std::int16_t{});
    case 'i':
      return integer(std::int32_t{});
    case 'l':
      return integer(std::int64_t{});
    case 'C':
    case 'S':
    case 'I':
    case 'L':
      out += std::to_string(static_cast<std::uint64_t>(code_in(array, format_[0], slot)));
      return;
    case 'f':
      out += spell_json_real<double>(value_in<float>(array, 1, slot));
      return;
    case 'g':
      out += spell_json_real(value_in<double>(array, 1, slot));
      return;
    default:
      out += kOpaqueValue;
  }
}

}  // namespace lmprep
