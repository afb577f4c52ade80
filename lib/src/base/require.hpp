// The two ways to object: refusing, and warning.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "lmprep/error.hpp"

namespace lmprep {

using Warn = std::function<void(const Message&)>;

/// For a rule about options.
inline void require(bool condition, std::string_view complaint) {
  if (!condition) throw Error(ErrorKind::usage, std::string(complaint));
}

}  // namespace lmprep
