#include "dataset/tags/row_tag.hpp"

#include "base/utf8.hpp"
#include "text/json_string.hpp"

namespace lmprep {
namespace {

/// A file's name need not be UTF-8, but JSON must be.
void append_file_name(std::string_view name, std::string& out) {
  for (std::size_t at = find_invalid_utf8(name); at != std::string_view::npos; at = find_invalid_utf8(name)) {
    append_json_characters(name.substr(0, at), out);
    out += "\\ufffd";
    name.remove_prefix(at + first_code_point(name.substr(at)).size);
  }
  append_json_characters(name, out);
}

}  // namespace

std::string RowTag::origin() const { return std::string(file) + ':' + std::to_string(line); }

void append_json_members(const RowTag& tag, std::string& out) {
  out += R"("origin": ")";
  append_file_name(tag.file, out);
  out += ':';
  out += std::to_string(tag.line);
  out += R"(", "metadata": )";
  out += tag.metadata;
}

}  // namespace lmprep
