// The members of a JSON object as they are spelled, found without building a tree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

struct JsonMember {
  std::string_view name;  ///< With its quotes.
  std::string_view value;

  bool is_named(std::string_view key) const;
};

/// Replaces `members` by the object's. It follows only quotes and brackets, so it returns true for every
/// valid object, but not only for those.
bool split_json_object(std::string_view object, std::vector<JsonMember>& members);

/// Appends the text of a string in quotes. One that is invalid gives nothing.
void append_unquoted(std::string_view quoted, std::string& out);

/// Appends a string's text, or the spelling of any other value.
inline void append_as_text(std::string_view value, std::string& out) {
  if (value.starts_with('"')) return append_unquoted(value, out);
  out += value;
}

}  // namespace lmprep
