#include "source/tables/text_column.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "source/tables/arrow_slots.hpp"
#include "text/json_record.hpp"
#include "text/json_string.hpp"

namespace lmprep {
namespace {

using arrow_module::ColumnPath;

bool is_struct(const ArrowSchema& field) { return std::string_view(field.format) == "+s"; }
std::string_view name_of_field(const ArrowSchema& field) { return field.name != nullptr ? field.name : ""; }

// Of two columns with one name the later counts, as in a JSON object.
std::optional<int> find_field(const ArrowSchema& parent, std::string_view name) {
  std::optional<int> found;
  for (int child = 0; is_struct(parent) && child < parent.n_children; ++child) {
    if (name_of_field(*parent.children[child]) == name) found = child;
  }
  return found;
}

/// Whether its texts are JSON, or its list's items are.
bool holds_json(const ArrowSchema& field) {
  if (is_json_type(field)) return true;
  if (field.dictionary != nullptr) return holds_json(*field.dictionary);
  return !is_struct(field) && field.n_children == 1 && holds_json(*field.children[0]);
}

struct FoundColumn {
  ColumnPath path;
  /// The key goes on within a JSON value, whose members no schema lists. The path is then that of the
  /// table's column in which the value lies.
  bool leads_into_json = false;
};

std::optional<FoundColumn> find_column(const ArrowSchema& parent, std::string_view key) {
  if (const auto whole = find_field(parent, key)) return FoundColumn{{*whole}};
  const std::size_t dot = key.find('.');
  const auto outer = dot != std::string_view::npos ? find_field(parent, key.substr(0, dot)) : std::nullopt;
  if (!outer) return std::nullopt;
  const ArrowSchema& field = *parent.children[*outer];
  std::optional<FoundColumn> found = find_column(field, key.substr(dot + 1));
  if (holds_json(field) || (found && found->leads_into_json)) return FoundColumn{{*outer}, true};
  if (found) found->path.insert(found->path.begin(), *outer);
  return found;
}

void list_columns(const ArrowSchema& parent, const std::string& prefix, std::vector<std::string>& names) {
  for (const ArrowSchema* field : std::span(parent.children, static_cast<std::size_t>(parent.n_children))) {
    const std::string name = prefix + std::string(name_of_field(*field));
    if (is_struct(*field)) {
      list_columns(*field, name + ".", names);
    } else {
      names.push_back(excerpt(name));
    }
  }
}

bool holds_messages(const ArrowSchema& field) {
  if (is_struct(field) || field.n_children != 1) return false;
  return find_field(*field.children[0], "role") || find_field(*field.children[0], "from");
}

FoundColumn require_column(const ArrowSchema& table, const std::string& key, const std::string& flag) {
  std::vector<std::string> names;
  if (is_struct(table)) {
    if (const auto found = find_column(table, key)) return *found;
    list_columns(table, "", names);
  } else {
    if (key == "text" || key == name_of_field(table)) return {};
    names = {excerpt("text")};
  }
  std::string text =
      fmt::format("there is no column {}; choose with {} among {}", excerpt(key),
                  flag.empty() ? "--columns" : flag, names.empty() ? "none" : list_some(names, 40));
  const std::span fields(table.children, static_cast<std::size_t>(table.n_children));
  if (flag.empty() &&
      std::ranges::any_of(fields, [](const ArrowSchema* field) { return holds_messages(*field); }))
    text.append("; ").append(kChatAdvice);
  throw Error(ErrorKind::data, text);
}

std::string describe_arrow_format(std::string_view format) {
  if (format == "+m") return "a map";
  if (format == "+s") return "an object; name one of its fields after a dot";
  if (format.starts_with('+')) return "a list within its list, or another nested value";
  if (format == "b") return "a boolean";
  if (format.starts_with('t')) return "a date or a time";
  return format.starts_with('w') ? "bytes of a fixed size" : "a number";
}

}  // namespace

const TextColumn::Type TextColumn::kNull{Kind::null};

TextColumn::TextColumn(const ArrowSchema& table, std::string key, const ReadOptions& options)
    : key_(std::move(key)) {
  const FoundColumn found = require_column(table, key_, options.keys_flag);
  path_ = found.path;
  const ArrowSchema* field = &table;
  for (const int child : path_) field = field->children[child];
  type_ = type_of(*field, false);
  json_name_ = found.leads_into_json ? name_of_field(*field) : key_;
  // A bare array of whole records has them as its texts, whatever its type.
  const bool is_read_as_json =
      options.whole_records ? !path_.empty() : found.leads_into_json || holds_json(*field);
  if (is_read_as_json) json_.emplace(*field);
  if (!options.whole_records && holds_messages(*field))
    throw Error(ErrorKind::data, fmt::format("the column {} holds messages; {}", excerpt(key_), kChatAdvice));
}

TextColumn TextColumn::kept(const ArrowSchema& table, const std::string& key, const ReadOptions& options) {
  TextColumn column(table, key, {.whole_records = true, .keys_flag = "--keep"});
  const ArrowSchema* field = &table;
  for (const int child : column.path_) field = field->children[child];
  column.json_.emplace(*field, options.has_cells ? JsonValues::Use::kept_cells : JsonValues::Use::kept);
  return column;
}

bool TextColumn::exists(const ArrowSchema& table, const std::string& key) {
  return find_column(table, key).has_value();
}

TextColumn::Type TextColumn::type_of(const ArrowSchema& field, bool is_in_list) {
  Type type{.format = field.format};
  const std::string& format = type.format;
  if (field.dictionary != nullptr) return {Kind::coded, format, 0, {type_of(*field.dictionary, is_in_list)}};
  if (format == "u" || format == "z") type.kind = Kind::string;
  if (format == "U" || format == "Z") type.kind = Kind::large_string;
  if (format == "vu" || format == "vz") type.kind = Kind::string_view;
  if (format == "n") type.kind = Kind::null;
  if (is_in_list || type.kind != Kind::other) return type;

  if (format == "+l") type.kind = Kind::list;
  if (format == "+L") type.kind = Kind::large_list;
  if (format == "+vl") type.kind = Kind::list_view;
  if (format == "+vL") type.kind = Kind::large_list_view;
  if (format.starts_with("+w:")) {
    type.kind = Kind::fixed_list;
    type.fixed_length = std::atoll(format.c_str() + 3);
  }
  if (type.kind != Kind::other) type.inner = {type_of(*field.children[0], true)};
  return type;
}

template <class Visit>
const TextColumn::Type* TextColumn::visit_value(const Type& type, const ArrowArray& array, std::int64_t index,
                                                Visit& visit) {
  const std::int64_t slot = array.offset + index;
  const auto visit_items = [&](SlotExtent items) {
    const Type* obstacle = nullptr;
    for (std::int64_t item = items.begin; item < items.end && obstacle == nullptr; ++item)
      obstacle = visit_value(type.inner[0], *array.children[0], item, visit);
    return obstacle;
  };
  // Some of these have no validity bitmap.
  if (type.kind == Kind::null || type.kind == Kind::other) return &type;
  if (is_null_slot(array, slot)) return &kNull;
  switch (type.kind) {
    case Kind::list:
      return visit_items(extent_of_slot<std::int32_t>(array, slot));
    case Kind::large_list:
      return visit_items(extent_of_slot<std::int64_t>(array, slot));
    case Kind::list_view:
      return visit_items(extent_of_view<std::int32_t>(array, slot));
    case Kind::large_list_view:
      return visit_items(extent_of_view<std::int64_t>(array, slot));
    case Kind::fixed_list:
      return visit_items({slot * type.fixed_length, (slot + 1) * type.fixed_length});
    case Kind::coded:
      return visit_value(type.inner[0], *array.dictionary, code_in(array, type.format[0], slot), visit);
    case Kind::string:
      visit(string_in(array.buffers[2], extent_of_slot<std::int32_t>(array, slot)));
      return nullptr;
    case Kind::large_string:
      visit(string_in(array.buffers[2], extent_of_slot<std::int64_t>(array, slot)));
      return nullptr;
    default:
      visit(viewed_string(array, slot));
      return nullptr;
  }
}

const ArrowArray* TextColumn::descend(const ArrowArray& batch, std::int64_t& row) const {
  const ArrowArray* array = &batch;
  for (const int child : path_) {
    row += array->offset;  // a struct's offset also holds for its children
    if (is_null_slot(*array, row)) return nullptr;
    array = array->children[child];
  }
  return array;
}

template <class Visit>
const TextColumn::Type* TextColumn::visit_row(const ArrowArray& batch, std::int64_t row, Visit visit) const {
  const ArrowArray* array = descend(batch, row);
  return array != nullptr ? visit_value(type_, *array, row, visit) : &kNull;
}

void TextColumn::append_json_member(const ArrowArray& batch, std::int64_t row, std::string& out) const {
  append_json_string(json_name_, out);
  out += ':';
  if (const ArrowArray* array = descend(batch, row)) return json_.value().append(*array, row, out);
  out += "null";
}

void TextColumn::append_texts(const ArrowArray& batch, std::int64_t row,
                              std::vector<std::string_view>& texts) const {
  const Type* obstacle = visit_row(batch, row, [&](std::string_view text) { texts.push_back(text); });
  if (obstacle == nullptr) return;
  throw Error(
      ErrorKind::data,
      fmt::format("the column {} must be a string or a list of strings, but this row holds {}", excerpt(key_),
                  obstacle->kind == Kind::null ? "null" : describe_arrow_format(obstacle->format)));
}

std::size_t TextColumn::bytes_in(const ArrowArray& batch, std::int64_t row) const {
  if (json_) {
    const ArrowArray* array = descend(batch, row);
    return array != nullptr ? json_->bytes_in(*array, row) : 1;
  }
  std::size_t bytes = 1;
  visit_row(batch, row, [&](std::string_view text) { bytes += text.size() + 1; });
  return bytes;
}

}  // namespace lmprep
