// A record that a strict parser reads has the same text here, and any other is read or refused.
#include <nlohmann/json.hpp>

#include "base/buffer.hpp"
#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "fuzz.hpp"
#include "support.hpp"
#include "text/json_record.hpp"

void fuzz(std::string_view input) {
  using namespace lmprep;
  input = input.substr(0, std::min<std::size_t>(input.find_first_of(std::string_view("\n\0", 2)), 1000));
  Buffer<char> padded(0);
  padded.append(input);
  JsonRecordReader reader({"text"}, InvalidText::replace);
  std::vector<std::string_view> texts;
  testing::error_of([&] { texts = reader.read(bytes_of(padded)).at(0); });
  for (const std::string_view text : texts) expect(is_utf8(text), "a text is UTF-8");

  const nlohmann::json strict = nlohmann::json::parse(input, nullptr, false);
  if (!strict.is_object() || !strict.contains("text") || !strict["text"].is_string()) return;
  expect(texts.size() == 1 && texts[0] == strict["text"].get<std::string>(), "both parsers give one text");
}
