#include "io/compression/unpacker.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "io/find/finder.hpp"
#include "support.hpp"

namespace lmprep::testing {
namespace {

/// A compressed tar of the members 00 to 39, whose text follows from their number.
class PackedMembers {
 public:
  static constexpr std::size_t kCount = 40;

  explicit PackedMembers(bool reversed) {
    std::string names;
    for (std::size_t i = 0; i < kCount; ++i) {
      const std::size_t number = reversed ? kCount - 1 - i : i;
      scratch_.write(fmt::format("{:02}", number), text_of(number));
      names += fmt::format(" {:02}", number);
    }
    REQUIRE(std::system(fmt::format("cd '{}' && tar -czf all{}", scratch_.path(""), names).c_str()) == 0);
    input_ = read_archives_once(InputFinder({}).find(scratch_.path("all/*")), [this] {
      return os::File::create(scratch_.path(fmt::format("temporary{}", temporaries_++)), "temporary");
    });
  }

  static std::string text_of(std::size_t number) {
    std::string text(number * 9000, static_cast<char>('A' + number));
    return text;
  }

  bool reads_rightly(std::size_t number) const {
    std::string text(text_of(number).size() + 1, '\0');
    text.resize(open_input(input_.files.at(number), {}).stream.read(text));
    return text == text_of(number);
  }
  int temporaries() const { return temporaries_; }

 private:
  Scratch scratch_;
  std::atomic<int> temporaries_ = 0;
  Input input_;
};

std::atomic<int> archive_openings = 0;

int count_archive_openings(os::Call call, const std::string& path) {
  if (call == os::Call::open && path.ends_with("/all")) ++archive_openings;
  return 0;
}

TEST_CASE("members in any order cost one pass, and those in the archive's order no temporary file") {
  for (const bool reversed : {false, true}) {
    const PackedMembers members(reversed);
    archive_openings = 0;
    os::set_interceptor(count_archive_openings);
    for (std::size_t number = 0; number < PackedMembers::kCount; ++number)
      CHECK(members.reads_rightly(number));
    os::set_interceptor(nullptr);
    CHECK(archive_openings == 1);
    CHECK(members.temporaries() == (reversed ? 1 : 0));
    CHECK(members.reads_rightly(7));  // once more than was announced
  }
}

TEST_CASE("threads: several readers share the pass over an archive") {
  const PackedMembers members(true);
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> right = 0;
  std::vector<std::jthread> readers(4);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&] {
      for (std::size_t number = next++; number < PackedMembers::kCount; number = next++)
        right += members.reads_rightly(number) ? 1 : 0;
    });
  }
  readers.clear();
  CHECK(right == PackedMembers::kCount);
}

}  // namespace
}  // namespace lmprep::testing
