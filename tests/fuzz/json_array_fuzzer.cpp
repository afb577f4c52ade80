// An array that a strict parser reads gives its records as lines, however the text is cut into blocks.
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "fuzz.hpp"
#include "source/formats/json_array.hpp"
#include "support.hpp"

namespace {

std::optional<std::string> as_lines(std::string_view array, std::size_t block_bytes) {
  using namespace lmprep;
  BufferedStream stream = json_array_as_lines(stream_memory(array), "in", array.size());
  std::string lines;
  std::string block(block_bytes, '\0');
  const auto error = testing::error_of([&] {
    for (std::size_t got = 0; (got = stream.read(block)) != 0;) lines.append(block, 0, got);
  });
  return error ? std::nullopt : std::optional(lines);
}

}  // namespace

void fuzz(std::string_view input) {
  using namespace lmprep;
  input = input.substr(0, std::min<std::size_t>(input.find('\0'), 1000));
  const std::optional<std::string> lines = as_lines(input, 4096);
  expect(lines == as_lines(input, 1) && lines == as_lines(input, 3), "the blocks do not matter");

  const nlohmann::json strict = nlohmann::json::parse(input, nullptr, false);
  if (!strict.is_array() || input.starts_with('\xEF')) return;
  expect(lines.has_value(), "a valid array is read");
  const std::vector<std::string> records = split_at(lines.value_or(""), '\n');
  expect(records.size() == strict.size() + 1, "each record is a line");
  for (std::size_t i = 0; i < strict.size(); ++i)
    expect(nlohmann::json::parse(records[i], nullptr, false) == strict[i], "a line is its record");
  expect(strict.empty() || line_of_array_record(stream_memory(input), strict.size()) != 0,
         "a record is found");
}
