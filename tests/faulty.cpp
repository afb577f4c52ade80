// Linked into a copy of the tool, this makes its calls to the file system go wrong. $LMPREP_FAULT says how:
//
//   fail:N    the Nth call fails with EIO        pause:N        SIGSTOP before the Nth call
//   break:N   so do all calls from the Nth on    hang-after:S   hang after a rename to a path that ends in S
//   kill:N    SIGKILL before the Nth call        nolocks        as Lustre without flock
//   trace     print every call
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "io/os.hpp"

namespace {

int intercept(lmprep::os::Call call, const std::string& path) {
  static const char* setting = std::getenv("LMPREP_FAULT");
  static const std::string_view mode = setting != nullptr ? setting : "";
  static const long target = std::strtol(mode.substr(mode.find(':') + 1).data(), nullptr, 10);
  static std::atomic<long> calls = 0;
  constexpr std::array kNames = {"open", "read",   "write",  "reserve", "sync", "close",
                                 "lock", "rename", "remove", "mkdir",   "list", "status"};

  const long number = ++calls;
  if (mode == "trace")
    std::fprintf(stderr, "call %s %s\n", kNames.at(static_cast<std::size_t>(call)), path.c_str());
  if (mode == "nolocks" && call == lmprep::os::Call::lock) return ENOSYS;
  if (mode.starts_with("kill:") && number == target) std::raise(SIGKILL);
  if (mode.starts_with("pause:") && number == target) std::raise(SIGSTOP);
  static std::atomic<bool> hung = false;
  while (hung) ::pause();
  if (mode.starts_with("hang-after:") && call == lmprep::os::Call::rename &&
      path.ends_with(mode.substr(mode.find(':') + 1)))
    hung = true;
  return (mode.starts_with("fail:") && number == target) || (mode.starts_with("break:") && number >= target)
             ? EIO
             : 0;
}

const bool kInstalled = (lmprep::os::set_interceptor(intercept), true);

}  // namespace
