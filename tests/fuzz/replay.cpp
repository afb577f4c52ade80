// Stands in for libFuzzer: runs a target on each file in a folder.
#include <cstdint>
#include <cstdio>

#include "../support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  int inputs = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    const std::string content = lmprep::testing::read_file(entry.path().string());
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(content.data()), content.size());
    ++inputs;
  }
  std::printf("%d input(s) replayed\n", inputs);
  return inputs == 0 ? 1 : 0;
}
