#include "text/metadata/members.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace lmprep {
namespace {

bool is_json_space(char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }

/// Each take_*() removes something from the start of the text, and returns it. That is empty if it is not
/// there.
class JsonSkimmer {
 public:
  explicit JsonSkimmer(std::string_view text) : rest_(text) { skip(0); }

  bool is_done() const { return rest_.empty(); }

  bool take_sign(char sign) { return rest_.starts_with(sign) && !skip(1).empty(); }
  std::string_view take_string() { return skip(rest_.starts_with('"') ? end_of_string(0) : 0); }
  std::string_view take_value() {
    if (rest_.starts_with('"')) return take_string();
    if (rest_.starts_with('{') || rest_.starts_with('[')) return skip(end_of_nested());
    const auto ends_word = [](char byte) { return byte == ',' || byte == '}' || is_json_space(byte); };
    return skip(static_cast<std::size_t>(std::ranges::find_if(rest_, ends_word) - rest_.begin()));
  }

 private:
  /// With the spaces that follow.
  std::string_view skip(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    while (!rest_.empty() && is_json_space(rest_.front())) rest_.remove_prefix(1);
    return taken;
  }

  /// These two give 0 if there is no end.
  std::size_t end_of_string(std::size_t opening) const {
    for (std::size_t at = opening; (at = rest_.find('"', at + 1)) != std::string_view::npos;) {
      std::size_t backslashes = 0;
      while (rest_[at - 1 - backslashes] == '\\') ++backslashes;
      if (backslashes % 2 == 0) return at + 1;
    }
    return 0;
  }

  std::size_t end_of_nested() const {
    std::size_t depth = 0;
    for (std::size_t at = 0; at < rest_.size();) {
      const char byte = rest_[at];
      at = byte == '"' ? end_of_string(at) : at + 1;
      if (at == 0) return 0;
      if (byte == '{' || byte == '[') ++depth;
      if ((byte == '}' || byte == ']') && --depth == 0) return at;
    }
    return 0;
  }

  std::string_view rest_;
};

bool has_escapes(std::string_view quoted) { return quoted.find('\\') != std::string_view::npos; }

}  // namespace

bool JsonMember::is_named(std::string_view key) const {
  if (!has_escapes(name)) return name.substr(1, name.size() - 2) == key;
  std::string text;
  append_unquoted(name, text);
  return text == key;
}

bool split_json_object(std::string_view object, std::vector<JsonMember>& members) {
  members.clear();
  JsonSkimmer json(object);
  if (!json.take_sign('{')) return false;
  if (json.take_sign('}')) return json.is_done();
  do {
    const std::string_view name = json.take_string();
    if (name.empty() || !json.take_sign(':')) return false;
    const std::string_view value = json.take_value();
    if (value.empty()) return false;
    members.push_back({name, value});
  } while (json.take_sign(','));
  return json.take_sign('}') && json.is_done();
}

void append_unquoted(std::string_view quoted, std::string& out) {
  if (!has_escapes(quoted)) {
    out += quoted.substr(1, quoted.size() - 2);
    return;
  }
  const auto parsed = nlohmann::json::parse(quoted, nullptr, /*allow_exceptions=*/false);
  if (parsed.is_string()) out += parsed.get_ref<const std::string&>();
}

}  // namespace lmprep
