// A dictionary is refused, or it is saved in a form that loads as the same dictionary.
#include "fuzz.hpp"
#include "support.hpp"
#include "vocab/dictionary_file.hpp"

void fuzz(std::string_view input) {
  using namespace lmprep;
  static const testing::Scratch scratch;
  std::unique_ptr<Vocabulary> first;
  const std::string path = scratch.write("in.txt", input);
  if (testing::error_of([&] { first = load_dictionary(path); })) return;

  os::try_remove(scratch.path("out.txt"));
  OutputFile file(scratch.path("out.txt"), "out.txt", false);
  write_dictionary(*first, true, file, serial_for);
  Vocabulary second;
  parse_dictionary(testing::read_file(file.path()), file.path(), second);
  expect(same_symbols(*first, second), "the saved dictionary has the same symbols");
  for (TokenId id = 0; id < second.size(); ++id) {
    expect(first->count(id) == second.count(id), "the saved dictionary has the same counts");
    expect(first->find(first->word(id)) >= id, "a word has its last row's id");
  }
}
