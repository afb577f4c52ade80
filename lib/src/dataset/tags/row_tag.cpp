#include "dataset/tags/row_tag.hpp"

#include "base/utf8.hpp"
#include "text/json_string.hpp"

namespace lmprep {

std::string RowTag::origin() const { return std::string(file) + ':' + std::to_string(line); }

void append_json_members(const RowTag& tag, std::string& out) {
  out += R"("origin": ")";
  append_json_characters(with_valid_utf8(std::string(tag.file)), out);
  out += ':';
  out += std::to_string(tag.line);
  out += R"(", "metadata": )";
  out += tag.metadata;
}

}  // namespace lmprep
