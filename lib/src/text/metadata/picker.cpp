#include "text/metadata/picker.hpp"

#include <algorithm>

#include "lmprep/error.hpp"
#include "text/json_string.hpp"

namespace lmprep {
namespace {

// Of two members with one name, Python keeps the later.
std::optional<std::string_view> last_named(const std::vector<JsonMember>& members, std::string_view key) {
  const auto found = std::find_if(members.rbegin(), members.rend(),
                                  [&](const JsonMember& own) { return own.is_named(key); });
  return found != members.rend() ? std::optional(found->value) : std::nullopt;
}

std::optional<std::string_view> value_at_path(const std::vector<JsonMember>& members, std::string_view path) {
  if (const auto whole = last_named(members, path)) return whole;
  const std::size_t dot = path.find('.');
  const auto outer = dot != std::string_view::npos ? last_named(members, path.substr(0, dot)) : std::nullopt;
  if (!outer || outer == "null") return outer;  // the members of a null are null, as in a table's struct
  std::vector<JsonMember> inner;
  return split_json_object(*outer, inner) ? value_at_path(inner, path.substr(dot + 1)) : std::nullopt;
}

}  // namespace

MetadataPicker::MetadataPicker(const std::vector<std::string>& keys, std::size_t longest)
    : keys_(keys), longest_(longest) {
  for (const std::string& key : keys) {
    append_json_string(key, heads_.emplace_back());
    heads_.back() += ": ";
  }
}

std::string_view MetadataPicker::pick(std::string_view record) {
  if (!split_json_object(without_byte_order_marks(record), members_)) json_.read_values(record);  // throws
  picked_ = '{';
  for (std::size_t key = 0; key < keys_.size(); ++key) {
    const std::optional<std::string_view> value = value_at_path(members_, keys_[key]);
    if (!value) continue;
    if (picked_.size() > 1) picked_ += ", ";
    picked_.append(heads_[key]).append(*value);
  }
  picked_ += '}';
  if (picked_.size() > longest_)
    throw Error(ErrorKind::data, "the kept keys are longer than a record may be; raise --max-record-bytes");
  for (char& byte : picked_) byte = byte == '\n' || byte == '\r' ? ' ' : byte;
  try {
    json_.make_strict(picked_);
  } catch (const Error&) {
    json_.read_values(record);  // whose error has the place in the record
    throw;
  }
  return picked_;
}

}  // namespace lmprep
