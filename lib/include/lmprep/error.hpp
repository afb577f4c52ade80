#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lmprep {

enum class ErrorKind {
  usage,      ///< The options are wrong or contradict each other.
  not_found,  ///< An input does not exist.
  exists,     ///< The run would replace or invalidate something that it may not.
  data,       ///< An input is malformed, damaged or past a limit.
  io,         ///< The operating system refused an operation.
  memory,     ///< Memory ran out.
  stopped,    ///< The caller asked for a stop.
};

/// What happened, and where. `path` and `text` hold users' bytes as they are: see printable().
struct Message {
  std::string text;
  std::string path = {};   ///< Empty if no file is concerned.
  std::uint64_t line = 0;  ///< From 1; 0 if no line is concerned.
};

/// The one type that lmprep throws. what() is `PATH:LINE: TEXT`, safe to print.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, std::string text, std::string path = {}, std::uint64_t line = 0);

  ErrorKind kind() const noexcept { return kind_; }
  const Message& message() const noexcept { return message_; }

 private:
  ErrorKind kind_;
  Message message_;
};

/// `PATH:LINE: SEVERITY: TEXT` without the parts that are empty, safe to print.
std::string to_string(const Message& message, std::string_view severity = {});

/// Escapes control characters, direction overrides and invalid UTF-8, so that a terminal shows text.
std::string printable(std::string_view bytes);

}  // namespace lmprep
