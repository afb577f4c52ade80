#include "dataset/tags/kept_columns.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "dataset/tags/row_tag.hpp"
#include "text/where/value.hpp"

namespace lmprep {
namespace {

enum KeptType : std::uint32_t {
  kKeptBoolean = 1,
  kKeptInteger = 2,
  kKeptLongInteger = 4,  ///< A double would round it.
  kKeptReal = 8,
  kKeptString = 16,
  kKeptOther = 32,
};

std::uint32_t kept_type_of(std::string_view value) {
  constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;
  if (value == "null") return 0;
  if (value == "true" || value == "false") return kKeptBoolean;
  if (value.starts_with('"')) return kKeptString;
  if (value.starts_with('{') || value.starts_with('[')) return kKeptOther;
  if (const std::optional<std::int64_t> integer = parse_decimal<std::int64_t>(value))
    return *integer < -kExactInDouble || *integer > kExactInDouble ? kKeptLongInteger : kKeptInteger;
  return value.find_first_of(".eE") != std::string_view::npos ? kKeptReal : kKeptOther;
}

void append_bit(bool bit, std::size_t place, std::string& bits) {
  if (place % 8 == 0) bits += '\0';
  if (bit) bits.back() = static_cast<char>(bits.back() | 1 << place % 8);
}

}  // namespace

void KeptTypeFinder::add(std::string_view metadata) {
  if (metadata == kNoMetadata) return;
  split_json_object(metadata, members_);
  for (const JsonMember& member : members_) {
    key_.clear();
    append_unquoted(member.name, key_);
    types_[key_] |= kept_type_of(member.value);
  }
}

void add_kept_types(const KeptTypes& more, KeptTypes& types) {
  for (const auto& [key, bits] : more) types[key] |= bits;
}

KeptColumns::KeptColumns(const std::vector<std::string>& keys, const KeptTypes& types) {
  for (const std::string& key : keys)
    columns_.push_back({key, type_for(types.contains(key) ? types.at(key) : 0)});
}

KeptColumns::Type KeptColumns::type_for(std::uint32_t types) {
  const auto are_among = [&](std::uint32_t allowed) { return (types & ~allowed) == 0; };
  if (are_among(kKeptString)) return Type::string;
  if (are_among(kKeptBoolean)) return Type::boolean;
  if (are_among(kKeptInteger | kKeptLongInteger)) return Type::integer;
  if (are_among(kKeptInteger | kKeptReal)) return Type::real;
  return (types & kKeptOther) == 0 ? Type::string : Type::json;
}

void KeptColumns::append_types(std::vector<ArrowType>& types) const {
  constexpr std::array kFormatOfType = {"b", "l", "g", "u", "u"};
  for (const Values& column : columns_)
    types.push_back({kFormatOfType[static_cast<std::size_t>(column.type)], column.key});
}

void KeptColumns::add_row(std::string_view metadata) {
  split_json_object(metadata, members_);
  for (Values& column : columns_) {
    const auto found =
        std::ranges::find_if(members_, [&](const JsonMember& member) { return member.is_named(column.key); });
    add_value(found != members_.end() ? found->value : "null", column);
  }
  ++rows_;
  bytes_ += metadata.size();
}

void KeptColumns::add_value(std::string_view value, Values& column) const {
  const bool is_there = value != "null";
  append_bit(is_there, rows_, column.validity);
  if (!is_there) ++column.nulls;
  switch (column.type) {
    case Type::boolean:
      return append_bit(value == "true", rows_, column.data);
    case Type::integer:
      column.data += bytes_of(std::array{parse_decimal<std::int64_t>(value).value_or(0)});
      return;
    case Type::real:
      column.data += bytes_of(std::array{static_cast<double>(read_number(value).value_or(0))});
      return;
    case Type::string:
      if (is_there) append_as_text(value, column.data);
      break;
    case Type::json:
      if (is_there) column.data += value;
      break;
  }
  column.offsets.push_back(static_cast<std::int32_t>(column.data.size()));
}

void KeptColumns::append_values(std::vector<ArrowValues>& values) const {
  for (const Values& column : columns_) {
    ArrowValues own{.length = rows_, .validity = column.validity.data(), .nulls = column.nulls};
    if (column.type == Type::string || column.type == Type::json)
      own.buffers.push_back(column.offsets.data());
    own.buffers.push_back(column.data.data());
    values.push_back(std::move(own));
  }
}

void KeptColumns::clear() {
  for (Values& column : columns_) column = {column.key, column.type};
  rows_ = bytes_ = 0;
}

}  // namespace lmprep
