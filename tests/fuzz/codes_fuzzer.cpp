// Codes are refused, or they cut each word into units that spell it. The words are made of the codes' lines.
#include "base/strings.hpp"
#include "fuzz.hpp"
#include "support.hpp"
#include "tokenizer/codes/codes.hpp"

void fuzz(std::string_view input) {
  using namespace lmprep;
  const ModelFile file{"codes", std::string(input)};
  is_codes_file(file.content);
  std::optional<Codes> codes;
  if (testing::error_of([&] { codes.emplace(file); })) return;

  WordSegmenter segmenter(*codes, {});
  for (std::string word : split_at(input, '\n')) {
    std::erase(word, ' ');
    if (word.empty()) continue;
    std::string units;
    segmenter.append_word(word, units);
    std::string joined;
    for (const std::string& unit : split_at(units.append(kUnitMark), ' ')) {
      expect(unit.size() > kUnitMark.size() && unit.ends_with(kUnitMark), "each unit has letters and a mark");
      joined += unit.substr(0, unit.size() - kUnitMark.size());
    }
    expect(joined == word, "the units spell the word");
  }
}
