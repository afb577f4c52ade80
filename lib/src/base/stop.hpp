#pragma once

#include <stop_token>

#include "lmprep/error.hpp"

namespace lmprep {

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorKind::stopped, "stopped on request; nothing was published");
}

}  // namespace lmprep
