// --keep gives what another parser finds under the keys, and never anything but one line of valid JSON.
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "base/bytes.hpp"
#include "dataset/tags/kept_columns.hpp"
#include "fuzz.hpp"
#include "lmprep/error.hpp"
#include "text/metadata/picker.hpp"

void fuzz(std::string_view input) {
  using namespace lmprep;
  const std::vector<std::string> keys = {"a", "b"};
  Buffer<char> record;
  record.reserve(1);
  record.append(input);
  const auto parse = [](std::string_view text) { return nlohmann::json::parse(text, nullptr, false); };
  // That parser takes a NUL for the end, and has no limit on depth.
  const bool is_comparable = input.size() < 1000 && input.find('\0') == std::string_view::npos;
  const nlohmann::json whole = is_comparable ? parse(input) : nlohmann::json();

  std::string picked;
  try {
    picked = MetadataPicker(keys, kMiB).pick(bytes_of(record));
  } catch (const Error&) {
    return expect(!whole.is_object(), "a valid record is accepted");
  }
  expect(picked.find_first_of("\r\n") == std::string::npos, "the metadata is one line");
  KeptTypeFinder finder;
  finder.add(picked);
  KeptColumns(keys, finder.types()).add_row(picked);
  if (!whole.is_object()) return;
  auto wanted = nlohmann::json::object();
  for (const std::string& key : keys) {
    if (whole.contains(key)) wanted[key] = whole[key];
  }
  expect(parse(picked) == wanted, "the values are the record's");
}
