#include "source/form_checks.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/json_record.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

bool starts_json_record(std::string_view text) {
  if (!text.starts_with('{')) return false;
  text = trim_start(text.substr(1));
  const std::size_t key_end = text.starts_with('"') ? text.find('"', 1) : std::string_view::npos;
  return key_end != std::string_view::npos && trim_start(text.substr(key_end + 1)).starts_with(':');
}

bool starts_json_array(std::string_view text) {
  return text.starts_with('[') && starts_json_record(trim_start(text.substr(1)));
}

bool has_line_with_record(std::string_view text) {
  for (; !text.empty(); take_line(text)) {
    if (starts_json_record(trim_start(without_byte_order_marks(text)))) return true;
  }
  return false;
}

/// One side of a pair may well be JSON that a model is to write, so unless it has a record's key, this only
/// returns a warning.
std::string check_plain_text(std::string_view head, const std::string& name, const ReadOptions& options) {
  const bool is_by_default = options.format.given == InputFormat::automatic;
  const bool is_array = starts_json_array(head);
  if (is_by_default && (is_array || starts_json_record(head))) {
    const std::string_view what = is_array ? "a JSON array" : "JSON Lines";
    const std::string_view flag = is_array ? "--input-format json" : "--input-format jsonl";
    const bool has_text_key = head.find("\"text\":") != std::string_view::npos;
    if (options.lines_are_paired && !has_text_key && !options.needs_columns)
      return fmt::format("this looks like {}, but is read as plain text; if it has records, pass {}", what,
                         flag);
    throw Error(ErrorKind::data,
                fmt::format("this looks like {}; pass {}, or --input-format lines to read it as plain text",
                            what, flag),
                name);
  }
  if (!options.needs_columns) return "";
  throw Error(
      ErrorKind::usage,
      "this file is read as plain text, which has no keys or columns; drop --columns, or name its form with "
      "--input-format csv, tsv or jsonl",
      name);
}

std::string advice_for_plain_text(const ReadOptions& options) {
  if (!options.keys_flag.empty()) return "if it is a table, pass --input-format csv or tsv";
  if (options.format.fallback == InputFormat::lines) return "for plain text, pass --input-format lines";
  return "for plain text, pass --input-format lines if each line is a document, or --input-format text if "
         "each file "
         "is one; for a table, pass --input-format csv or tsv";
}

/// Whether `text`, which starts with a bracket, is left to the reader of arrays. Prose may start with one
/// too.
bool check_array(std::string_view text, const std::string& name, std::uint64_t line,
                 const ReadOptions& options) {
  if (options.format.of(name) != InputFormat::json) {
    if (!starts_json_array(text) || options.text.errors == InvalidText::skip) return false;
    throw Error(ErrorKind::data,
                "this starts an array, but JSON Lines has one object a line; pass --input-format json", name,
                line);
  }
  const std::string_view first = trim_start(text.substr(1));
  const bool is_said_to_be_json =
      options.format.given == InputFormat::json || format_by_name(name) == InputFormat::json;
  if (is_said_to_be_json && first.starts_with('"')) {
    throw Error(ErrorKind::data,
                "the array holds strings, and not records; jq -c '.[] | {text: .}' converts the file", name,
                line);
  }
  return is_said_to_be_json || first.empty() || first.starts_with('{') || first.starts_with(']');
}

/// With `--errors skip` a bad start is left to the records' reader, since sound ones may follow.
void check_json(std::string_view head, const std::string& name, const ReadOptions& options) {
  std::string_view text = trim_start(without_byte_order_marks(head));
  const std::uint64_t line = line_at(head, head.size() - text.size());
  if (text.empty() || text.starts_with('{')) return;
  if (text.starts_with('[') && check_array(text, name, line, options)) return;
  if (has_line_with_record(text) || options.text.errors == InvalidText::skip) return;
  throw Error(
      ErrorKind::data,
      fmt::format("{} is not a JSON object; {}", excerpt(take_line(text)), advice_for_plain_text(options)),
      name, line);
}

}  // namespace

std::string check_form(std::string_view head, const std::string& name, const ReadOptions& options) {
  const InputFormat format = options.format.of(name);
  if (!has_records(format)) return check_plain_text(head, name, options);
  if (is_json(format)) check_json(head, name, options);
  if (has_cells(format) && options.format.given == InputFormat::automatic && starts_json_record(head))
    throw Error(ErrorKind::data, "despite its name this looks like JSON Lines; pass --input-format jsonl",
                name);
  return "";
}

}  // namespace lmprep
