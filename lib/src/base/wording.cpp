#include "lmprep/wording.hpp"

#include <fmt/core.h>

namespace lmprep {

std::string format_count(std::uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view several) {
  if (count == 1) return fmt::format("1 {}", one);
  return several.empty() ? fmt::format("{} {}s", format_count(count), one)
                         : fmt::format("{} {}", format_count(count), several);
}

}  // namespace lmprep
