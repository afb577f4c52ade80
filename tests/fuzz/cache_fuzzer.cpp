// A cached index is read within its file, or is not read at all.
#include "dataset/mapped/tables.hpp"
#include "fuzz.hpp"

void fuzz(std::string_view input) {
  // The samples were stored under this key.
  const auto arrays = lmprep::parse_cached_tables(input, 1);
  if (!arrays) return;
  const char* next = input.data() + 8 * (2 + arrays->size());
  for (const std::string_view array : *arrays) {
    expect(array.data() == next, "the arrays lie end to end");
    next += array.size();
  }
  expect(next == input.data() + input.size(), "the arrays fill the file");
  expect(!lmprep::parse_cached_tables(input, 2), "the file passes under no other key");
}
